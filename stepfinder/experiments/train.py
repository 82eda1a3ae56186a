"""`stepfinder train`: fit one model, save it, and test it."""

from collections.abc import Iterator
from dataclasses import dataclass

from stepfinder.console import note
from stepfinder.data.questions import without_questions_of
from stepfinder.data.splits import hold_out, partition, shuffled_groups
from stepfinder.errors import ConfigError, LeakageError
from stepfinder.evaluation.run_folder import RunResult
from stepfinder.experiments.config import FitConfig
from stepfinder.experiments.logs import labelled_logs
from stepfinder.experiments.output import publish
from stepfinder.experiments.session import Split, open_session
from stepfinder.parts import named_code
from stepfinder.trajectory import Trajectory

DEFAULT_TEST_SHARE = 0.2
# Below this, a test figure means little, and the labels are better spent on training.
FEWEST_LOGS_TO_HOLD_OUT = 50


@dataclass
class Config(FitConfig):
    seed: int = 0
    test_share: float | None = None

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        if self.seed < 0:
            yield f"seed={self.seed} must be at least 0"
        if self.test_share is not None and not 0 <= self.test_share < 1:
            yield f"test_share={self.test_share} must be at least 0 and below 1"


def run(config: Config) -> RunResult:
    logs = labelled_logs(config.data)
    train, test = (logs.train, logs.test) if logs.test else _hold_out(logs.train, config)
    given = [*train, *logs.extra_train]
    train = without_questions_of(given, test)
    if not train:
        raise LeakageError(
            "Every training log shares its question with a test log. Give other test logs, or "
            "leave data.test out."
        )
    if config.selection == "test" and not test:
        raise ConfigError("selection=test needs test logs. Set data.test or test_share.")
    overlap = len(given) - len(train)
    warnings = []
    if overlap:
        warnings.append(
            f"Overlap: {overlap} of the {len(given)} training logs share a question with a test "
            "log, and were left out of training."
        )
    if not test:
        warnings.append(
            "Every log was used for training. `stepfinder crossval` estimates accuracy."
        )
    note(f"Training model={config.model.name} on {len(train):,} logs; {len(test):,} test logs.")
    splits = [Split(train, test, config.seed, model_dir=config.folder / "model")]
    with open_session(config) as session:
        result = session.summarise(
            splits,
            session.run(splits),
            protocol={"command": "train"},
            data={"training_logs": len(train), "overlapping_training_logs": overlap},
            warnings=warnings,
        )
        publish(result, test, config.folder, session.dashboard)
    own = [config.model.net, config.model.temporal, config.encoder.arguments, config.features]
    trust = " --trust-remote-code" if named_code(own) else ""
    note(f"Use the model with: stepfinder attribute LOG --model {config.folder / 'model'}{trust}")
    return result


def _hold_out(logs: list[Trajectory], config: Config) -> tuple[list[Trajectory], list[Trajectory]]:
    share = config.test_share
    if share is None:
        share = DEFAULT_TEST_SHARE if len(logs) >= FEWEST_LOGS_TO_HOLD_OUT else 0.0
    return partition(logs, hold_out(shuffled_groups(logs, config.seed), share))
