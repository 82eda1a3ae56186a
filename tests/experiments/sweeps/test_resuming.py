import shutil
import signal
from pathlib import Path

from stepfinder.cli.main import main
from stepfinder.evaluation.sweep_folder import SweepRecord
from stepfinder.reports.comparison import sweep_report
from tests.experiments.sweeps.helpers import (
    GRID,
    SIGNALS,
    answers,
    signal_after,
    start_worker,
    states,
    sweep,
    sweep_arguments,
    watching_splits,
    without_report,
)


def assert_equals_unbroken(folder, grid_folder):
    assert states(SweepRecord.load(folder)) == ["complete"] * 3
    for trial in "012":
        assert answers(folder / trial) == answers(grid_folder / trial)


def test_after_ctrl_c_the_same_command_finds_its_folder(grid_folder, logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["sweep", f"data.train={logs}", *SIGNALS, GRID]
    with signal_after(3, signal.SIGINT):
        assert main(arguments) == 130
    (folder,) = (tmp_path / "outputs/sweep").iterdir()
    assert states(SweepRecord.load(folder)) == ["complete", "unfinished"]
    with watching_splits() as trained, without_report():
        assert main(arguments) == 0
    assert trained == ["1", "2", "2"]
    assert_equals_unbroken(folder, grid_folder)


def test_after_kill_9_no_split_is_lost_or_repeated(grid_folder, logs, tmp_path):
    with start_worker(sweep_arguments(logs, tmp_path, *SIGNALS, GRID), splits=3) as worker:
        output, _ = worker.communicate()
    assert worker.returncode == -signal.SIGKILL, output
    with (tmp_path / "journal.log").open("a") as journal:
        journal.write('{"op_code":8,"worker_id":"cut off')
    with watching_splits() as trained:
        sweep(logs, tmp_path, *SIGNALS, GRID)
    assert trained == ["1", "2", "2"]
    assert_equals_unbroken(tmp_path, grid_folder)


def test_a_study_of_the_first_release_goes_on_with_a_warning(tmp_path, monkeypatch, capsys):
    released = Path(__file__).parent / "unfinished_1"
    (study,) = released.glob("custom-*")
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(study, tmp_path / "outputs/sweep" / study.name)
    grid = "model.linear.expectation=0.0,0.3"
    with watching_splits() as trained, without_report():
        assert main(["sweep", f"data.train={released / 'logs.jsonl'}", *SIGNALS, grid]) == 0
    assert trained == ["1"]
    assert "trials of StepFinder 0.1.0 are kept" in capsys.readouterr().err
    assert answers(folder / "0") == answers(study / "0")
    warnings = " ".join(sweep_report(folder).warnings)
    assert "Made by StepFinder 0.1.0" in warnings
    assert "Another release of StepFinder finished some of these splits" in warnings
