"""Several studies on several subsets, as one sweep with one report."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from stepfinder.console import note
from stepfinder.errors import ConfigError
from stepfinder.evaluation.sweep_folder import SuitePart, SuiteRecord
from stepfinder.experiments.config import parse_config
from stepfinder.experiments.sweeps.catalogue import GROUP, shipped_studies
from stepfinder.experiments.sweeps.identity import Identity
from stepfinder.experiments.sweeps.plan import Plan, command_line
from stepfinder.experiments.sweeps.settings import Config
from stepfinder.experiments.sweeps.space import as_overrides, build_space, grid

_NAME_A_SUBSET = ("data", "experiment")
_OF_THE_WHOLE = re.compile(r"output_dir|sweep|sweep\.(studies|names?|description|names\..*)")


@dataclass(frozen=True)
class Member:
    part: SuitePart
    plan: Plan
    identity: Identity


class Suite:
    """Planning it checks every study, before the first one runs."""

    def __init__(self, loader: ConfigLoader, master: DictConfig, arguments: Sequence[str]) -> None:
        self._loader, self._master, self._arguments = loader, master, arguments
        self.config = parse_config(master, Config)
        if master.hydra.runtime.choices[GROUP] not in (None, *shipped_studies()):
            raise ConfigError(
                "A study file cannot list sweep.studies, since its other settings would not reach "
                "them. Give sweep.studies=[NAME,NAME] on the command line."
            )
        note(f"Checking {len(self.config.sweep.studies)} studies on each subset.")
        self.members = list(self._members())

    @property
    def name(self) -> str:
        names = " ".join(member.identity.name for member in self.members)
        return f"{self.config.sweep.name}-{hashlib.sha256(names.encode()).hexdigest()[:10]}"

    @property
    def record(self) -> SuiteRecord:
        settings, given = self.config.sweep, [*self._arguments, *self._master.hydra.overrides.hydra]
        parts = [member.part for member in self.members]
        command = command_line(self._master, "sweep", given)
        return SuiteRecord(settings.name, parts, settings.names, settings.description, command)

    def _members(self) -> Iterator[Member]:
        overrides = OverridesParser.create().parse_overrides(list(self._arguments))
        # Declaring the keys makes a single value a subset too.
        naming = [one for one in overrides if one.key_or_group in _NAME_A_SUBSET]
        swept = build_space({one.key_or_group: [None] for one in naming}, naming)
        shared = [
            str(one.input_line)
            for one in overrides
            if one.key_or_group not in swept and not _OF_THE_WHOLE.fullmatch(one.key_or_group)
        ]
        subsets = {
            "+".join(map(str, point.values())): [*as_overrides(point), *shared]
            for point in grid(swept)
        }
        for name, own in subsets.items():
            subset = name or "logs"
            for study in self.config.sweep.studies:
                plan = self._plan(study, own)
                part = SuitePart(study, subset, f"{subset}/{study}", len(plan.grid or ()))
                yield Member(part, plan, Identity.of(plan))

    def _plan(self, study: str, overrides: Sequence[str]) -> Plan:
        arguments = [f"{GROUP}={study}", *overrides]
        every = [*arguments, *self._master.hydra.overrides.hydra]
        master = self._loader.load_configuration("sweep", every, RunMode.MULTIRUN)
        if (
            master.sweep.studies
            or (plan := Plan(self._loader, master, arguments)).settings.is_search
        ):
            raise ConfigError(
                f"sweep.studies can list only grids, and {study} is a search or a list of "
                f"studies. Run it alone, with sweep={study}."
            )
        return plan
