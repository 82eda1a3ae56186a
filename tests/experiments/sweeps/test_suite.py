import shlex
import signal
from unittest.mock import patch

import pytest

from stepfinder.cli.main import main
from stepfinder.evaluation.sweep_folder import SuiteRecord
from stepfinder.experiments.sweeps import sweeper
from stepfinder.experiments.sweeps.identity import trial_digest
from stepfinder.reports.comparison import sweep_report
from tests.experiments.sweeps.helpers import (
    SIGNALS,
    answers,
    signal_after,
    watching_splits,
    write_logs,
)
from tests.factories import error_of
from tests.reports.comparison.helpers import rows_of


def test_the_papers_36_trials_are_26_trainings_with_readable_names(tmp_path):
    logs = write_logs(tmp_path / "logs.jsonl", 10)
    with patch.object(sweeper, "_run_suite") as run:
        assert main(["sweep", "sweep=paper", f"data.train={logs}", f"output_dir={tmp_path}"]) == 0
    suite = run.call_args.args[2]
    trials = [(one.plan, point) for one in suite.members for point in one.plan.grid]
    assert len(trials) == 36
    assert len({trial_digest(plan.config_at(point), {}) for plan, point in trials}) == 26
    named = [v if isinstance(v, str) else k for _, point in trials for k, v in point.items()]
    assert set(named) <= suite.record.names.keys()


def test_studies_share_trials_resume_and_stand_side_by_side(tmp_path):
    (tmp_path / "conf/sweep").mkdir(parents=True)
    for name, values in (("first", [0.3, 1.0]), ("second", [0.0, 0.3])):
        space = f"{{model.linear.expectation: {values}}}"
        (tmp_path / f"conf/sweep/{name}.yaml").write_text(
            f"# @package _global_\nsweep: {{name: {name}, space: {space}}}"
        )
    (tmp_path / "conf/data").mkdir()
    for seed, name in enumerate("ab"):
        logs = write_logs(tmp_path / name, 10, seed)
        (tmp_path / f"conf/data/{name}.yaml").write_text(
            f"defaults: [/base/data, _self_]\ntrain: {logs}"
        )
    folder = tmp_path / "out"
    arguments = [
        *("sweep", "sweep.studies=[first,second]", "data=a,b", *SIGNALS),
        *(f"output_dir={folder}", "--config-dir", str(tmp_path / "conf")),
    ]
    with signal_after(3, signal.SIGINT):
        assert main(arguments) == 130
    assert "unfinished" in sweep_report(folder).warnings[-1]

    with watching_splits() as trained:
        assert main(shlex.split(SuiteRecord.load(folder).command)[1:]) == 0
    assert len(trained) == 2 * 3 * 2 - 3
    assert answers(folder / "b/first/0") == answers(folder / "b/second/1")
    report = sweep_report(folder, by=["length"])
    assert "unfinished" not in " ".join(report.warnings)
    alone = [rows_of(sweep_report(folder / name / "second"), "accuracy") for name in "ab"]
    together = rows_of(report, "second")["model.linear.expectation = 0"]
    assert together[::2] == [rows["model.linear.expectation=0"][0] for rows in alone]
    assert r"\multicolumn{2}{c}{b}" in (folder / "tables/main.tex").read_text()
    assert (folder / "plots/second.svg").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sweep.studies=[tune]"], "only grids"),
        (["sweep.studies=[paper]"], "only grids"),
        (["sweep.studies=[ablaton]"], "no sweep named 'ablaton'"),
        (["sweep=paper", "data=promas,demo", "sweep.studies=[encoders]"], "download promas"),
    ],
)
def test_a_wrong_suite_is_refused_before_anything_runs(tmp_path, capsys, overrides, message):
    assert message in error_of(capsys, "sweep", *overrides, f"output_dir={tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()
