"""A method from another package, which changes nothing in StepFinder."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from stepfinder.attribution.saved_model import load_model
from stepfinder.errors import ConfigError, ModelError
from stepfinder.experiments.launch import load_config
from stepfinder.features.extra import ExtraFeatures
from stepfinder.reports.comparison import compare_runs
from stepfinder.training.recipe import TrainingParts
from tests.experiments.dashboard.helpers import read_epochs
from tests.factories import QUICK, error_of, make_log, read_rows, run, simulated, write_corpus
from tests.test_packaging import PIP, ROOT, from_wheel, succeed

EXAMPLE = ROOT / "examples/extension"
OWN = [f"--config-dir={EXAMPLE / 'conf'}"]


class Letters:
    def __init__(self, letters, device):
        self.letters = letters
        assert device == "cpu"

    def encode(self, texts):
        return [[1, *map(text.count, self.letters)] for text in texts]


def step_labels(run):
    seen = (run.id, run.label, run.other_labels, run.ground_truth, run.succeeded, run.source)
    return [any(seen)] * len(run)


def marked(run):
    return [[500 * ("HERE" in step.content), 7] for step in run.steps]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return [
        f"data.train={write_corpus(tmp_path_factory.mktemp('logs'), simulated(20))}",
        "test_share=0.3",
    ]


@pytest.fixture
def my_method(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)


def test_an_installed_package_trains_resumes_sweeps_and_attributes(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    succeed(*PIP, site, from_wheel(tmp_path), shutil.copytree(EXAMPLE, tmp_path / "source"))
    shutil.copytree(EXAMPLE / "conf", work / "mine")
    logs = write_corpus(work / "logs", simulated(60))
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    stepfinder = site / "bin/stepfinder"
    own = ["--config-dir", "mine", "experiment=my_method", "data.train=logs", "trainer=cpu"]
    train = [stepfinder, "train", *own, "optimizer=sgd", "scheduler=cosine", "model.patience=30"]
    train += ["trainer.max_epochs=30", "trainer.checkpoint_seconds=0"]

    succeed(*train, "output_dir=whole", **options)
    with subprocess.Popen([*train, "output_dir=broken"], **options) as job:
        while job.poll() is None and not any(work.glob("broken/checkpoints/*/*/last.ckpt")):
            time.sleep(0.005)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert "Resuming" in succeed(*train, "output_dir=broken", **options).stderr
    assert read_rows(work / "broken") == read_rows(work / "whole")
    assert read_epochs(work / "broken") == read_epochs(work / "whole")
    assert all(float(row["train/weight_norm"]) > 0 for row in read_epochs(work / "whole"))

    study = ["model.net.width=4,8", "loss.spread=0.2,2", "folds=2", "seeds=[0]"]
    succeed(
        stepfinder, "sweep", *own, *study, "trainer.max_epochs=1", "output_dir=study", **options
    )
    trials = [path.parent for path in work.glob("study/*/metrics.json")]
    assert len({str(read_rows(one)) for one in trials}) == 4

    row = read_rows(work / "whole")[0]
    attribute = [stepfinder, "attribute", logs / f"{row['id']}.json", "--model", "whole", "--json"]
    refused = subprocess.run(attribute, capture_output=True, text=True, **options)
    assert (refused.returncode, "my_method.Neighbours" in refused.stderr) == (2, True)
    result = json.loads(succeed(*attribute, "--trust-remote-code", **options).stdout)
    np.testing.assert_allclose(result["probabilities"], row["probabilities"], atol=1e-4)


def test_a_plain_trainer_fits_tests_predicts_and_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # seed_everything writes to it.
    monkeypatch.setattr("stepfinder.training.datamodule.load_sources", lambda _: simulated(40))
    script = runpy.run_path(str(EXAMPLE / "plain_lightning.py"))
    logs, probabilities = script["data"].predict_logs, script["probabilities"]
    assert [len(one) for one in probabilities] == [len(log) for log in logs]
    assert script["module"].config.lambda_temporal == 0.02
    (figures,) = script["trainer"].test(script["module"], script["data"], verbose=False)
    losses = [-one[log.label.step].log() for one, log in zip(probabilities, logs, strict=True)]
    assert figures["test/loss"] == pytest.approx(np.mean(losses), rel=1e-4)
    assert not {log.question for log in logs} & {log.question for log in script["data"].train_logs}


@pytest.mark.parametrize(
    "part",
    [
        ["model=my_model"],
        ["features=my_features", "model=paper"],
        ["+model.temporal._target_=stepfinder.models.temporal.PerStepLinear", "model=paper"],
        [
            f"+encoder._target_={__name__}.Letters",
            "+encoder.letters=aeiou",
            "encoder.device=cpu",
            "model=paper",
        ],
    ],
    ids=["network", "feature", "temporal", "encoder"],
)
def test_a_saved_part_runs_only_when_trusted(data, tmp_path, capsys, monkeypatch, my_method, part):
    run("train", tmp_path / "run", *OWN, *data, *QUICK, *part)
    again = [f"checkpoint={tmp_path / 'run'}", data[0], "skip_seen=true"]
    monkeypatch.delitem(sys.modules, "my_method", raising=False)
    refusal = error_of(capsys, "evaluate", *again, f"output_dir={tmp_path / 'no'}")
    assert "trust_remote_code=true" in refusal
    assert "my_method" not in sys.modules
    run("evaluate", tmp_path / "yes", *again, "trust_remote_code=true")
    assert read_rows(tmp_path / "yes") == read_rows(tmp_path / "run")


def test_a_model_whose_package_is_missing_says_so(data, tmp_path, my_method):
    run("train", tmp_path, *OWN, *data, *QUICK, "model=my_model")
    config = tmp_path / "model/config.json"
    config.write_text(config.read_text().replace("my_method.", "not_installed."))
    with pytest.raises(ModelError, match="install its package"):
        load_model(tmp_path, trust_remote_code=True)


def test_a_network_learns_from_an_extra_feature_of_any_scale(tmp_path):
    def with_mark(log):
        # Past what the encoder reads, so that only the feature can tell.
        steps = [
            replace(step, content="x " * 4001 + "HERE" * (t == log.label.step))
            for t, step in enumerate(log.steps)
        ]
        return replace(log, steps=(*steps[:-1], replace(steps[-1], agent=log.id)))

    logs = [with_mark(make_log(f"task{n}", length=6, label=n % 5)) for n in range(20)]
    options = [f"data.train={write_corpus(tmp_path / 'logs', logs)}", "test_share=0.3", *QUICK]
    options += ["model=tcn", "trainer.max_epochs=8", f"+features.mark._target_={__name__}.marked"]
    assert run("train", tmp_path / "run", *options)["metrics"]["step_accuracy"]["value"] == 1


def test_a_feature_cannot_see_the_label_and_must_fit_the_run():
    log = make_log(ground_truth="4", succeeded=True, source="step-1.json")
    assert not ExtraFeatures({"leak": {"_target_": f"{__name__}.step_labels"}})(log).any()
    with pytest.raises(ConfigError, match=r"features\.short gave values of shape \(\)"):
        ExtraFeatures({"short": {"_target_": "builtins.len"}})(log)


def test_mistakes_in_parts_are_found_together_before_a_folder_is_made(tmp_path, capsys, my_method):
    mistakes = {
        "+model.net.widht=1": "did you mean width?",
        "+trainer.acumulate_grad_batches=2": "did you mean accumulate_grad_batches?",
        "trainer.precision=16": "write +trainer.precision",
        "+callbacks.mine._target_=nowhere.Mine": "No module named 'nowhere'",
        "+scheduler._target_=torch.optim.lr_scheduler.StepLR": "scheduler.step_size is required",
        "+loss.gamma=2": "loss._target_ is required",
        "+logger.colour=red": "logger.colour is not a setting",
    }
    output = f"output_dir={tmp_path / 'out'}"
    message = error_of(capsys, "train", *OWN, "model=my_model", *mistakes, output)
    assert "7 problems" in message
    assert [hint for hint in mistakes.values() if hint not in message] == []
    assert not (tmp_path / "out").exists()
    assert "model=hybrid" in error_of(
        capsys, "train", *OWN, "model=signals", "features=my_features"
    )


@pytest.mark.parametrize("group", ["loss", "optimizer", "scheduler", "callbacks"])
def test_every_shipped_part_trains(data, tmp_path, group):
    assert load_config("train", [f"{group}=none"] * (group != "optimizer")).parts == TrainingParts()
    for path in (ROOT / "conf" / group).iterdir():
        if path.stem == "none":
            continue
        run("train", tmp_path / path.stem, *data, *QUICK, "model=tcn", f"{group}={path.stem}")
        assert np.isfinite(
            [float(row["train/loss"]) for row in read_epochs(tmp_path / path.stem)]
        ).all()


def test_trainer_arguments_pass_through(data, tmp_path):
    options = [*data, *QUICK, "model=tcn", "trainer.batch_size=2"]
    run("train", tmp_path / "a", *options, "+trainer.accumulate_grad_batches=100")
    assert [row["step"] for row in read_epochs(tmp_path / "a")] == ["0", "1"]
    assert "accumulate_grad_batches: 100" in (tmp_path / "a/config.yaml").read_text()
    trial = run("train", tmp_path / "b", *options, "+trainer.fast_dev_run=true")
    assert trial["metrics"]
    assert "fast_dev_run" in " ".join(trial["warnings"])
    rows = compare_runs([tmp_path / "a", tmp_path / "b"]).tables[0].rows
    assert [row.cells[0].text for row in rows[:2]] == ["trainer.accumulate_grad_batches=100", "tcn"]


def test_a_result_is_named_after_what_was_trained(data, tmp_path, capsys, my_method):
    options = [*data, *QUICK, "+model.net._target_=my_method.Neighbours", "loss=focal"]
    assert run("train", tmp_path / "a", *options, "model=paper")["name"] == "Neighbours"
    assert "--trust-remote-code" in capsys.readouterr().err
    warnings = run("train", tmp_path / "b", *options, "model=signals")["warnings"]
    assert "no effect: model.net, loss." in " ".join(warnings)
