import subprocess
import sys

import pytest
from lightning import Callback

from stepfinder.cli.main import main
from stepfinder.errors import ConfigError
from tests.experiments.dashboard.helpers import job_config, quick, read_epochs
from tests.factories import run

NETWORKS = ["seed0-fold0-member0", "seed0-fold1-member0"]


class CtrlC(Callback):
    """Interrupts at the start of an epoch, when so many have begun in this process."""

    epochs_left = -1

    def on_train_epoch_start(self, trainer, module):
        CtrlC.epochs_left -= 1
        if CtrlC.epochs_left == 0:
            raise KeyboardInterrupt


def interrupted(folder, options, monkeypatch):
    """Two epochs a fold, stopped at the start of the last."""
    options = [*options, "trainer.max_epochs=2", "trainer.checkpoint_seconds=0"]
    options.append(f"+callbacks.stop._target_={__name__}.CtrlC")
    monkeypatch.setattr(CtrlC, "epochs_left", 4)
    assert main(["crossval", *options, f"output_dir={folder}"]) == 130
    return options


def test_a_resumed_job_logs_each_epoch_once_on_its_own_axis(corpus, tmp_path, monkeypatch):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")

    def stored(run):
        return events.EventAccumulator(str(tmp_path / "broken/tensorboard" / run)).Reload()

    options = interrupted(tmp_path / "broken", [*quick(corpus), "logger=tensorboard"], monkeypatch)
    assert len(read_epochs(tmp_path / "broken")) == 3
    metrics, _ = (run("crossval", tmp_path / name, *options) for name in ("broken", "whole"))
    rows = read_epochs(tmp_path / "whole")
    assert [(row["fold"], row["epoch"]) for row in rows] == [*map(tuple, ["00", "01", "10", "11"])]
    assert read_epochs(tmp_path / "broken") == rows
    curves = [one for name in NETWORKS for one in stored(name).Scalars("train/loss")]
    assert [one.step for one in curves] == [0, 1, 0, 1]
    assert [one.value for one in curves] == [float(row["train/loss"]) for row in rows]
    (logged,) = stored("results").Scalars("test/acc_at_3")
    assert logged.value == pytest.approx(metrics["metrics"]["acc_at_3"]["value"])
    assert (
        b"simulated"
        in stored("results").Tensors("warnings/text_summary")[0].tensor_proto.string_val[0]
    )


@pytest.mark.parametrize("change", ["resume=false", "seeds=[1]"])
def test_a_job_that_starts_afresh_forgets_the_old_rows(corpus, tmp_path, monkeypatch, change):
    options = interrupted(tmp_path, [*quick(corpus), "folds=3"], monkeypatch)
    run("crossval", tmp_path, *options, change, "model=signals")
    assert not [*tmp_path.glob("epochs.csv"), *tmp_path.glob("curves/*/*")]


def test_mlflow_gets_a_run_for_each_network_and_one_for_the_results(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)
    mlflow = pytest.importorskip("mlflow")
    metrics = run("crossval", tmp_path / "a&b", *quick(corpus), "logger=mlflow")
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/a&b/mlflow.db")
    found = client.search_runs([client.get_experiment_by_name("stepfinder").experiment_id])
    runs = {one.info.run_name: one for one in found}
    assert sorted(runs) == ["results", *NETWORKS]
    assert {one.info.status for one in found} == {"FINISHED"}
    losses = [runs[name].data.metrics["train/loss"] for name in NETWORKS]
    assert losses == [float(row["train/loss"]) for row in read_epochs(tmp_path / "a&b")]
    assert runs["results"].data.metrics["test/mrr_at_3"] == metrics["metrics"]["mrr_at_3"]["value"]
    assert runs["results"].data.params["model/alpha"] == "0.1"


@pytest.mark.parametrize("key", ["logger", "logger.mine"])
def test_any_lightning_logger_can_be_named(corpus, tmp_path, key):
    own = [f"+{key}._target_=lightning.pytorch.loggers.CSVLogger", f"+{key}.prefix=p"]
    run("crossval", tmp_path, *quick(corpus), *own)
    for name in NETWORKS:
        assert "p-train/loss" in (tmp_path / "lightning_logs" / name / "metrics.csv").read_text()


def test_tensorboard_names_its_extra_when_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(ConfigError, match=r"\[tensorboard\]"):
        job_config(tmp_path, "logger=tensorboard")


@pytest.mark.parametrize(
    "overrides", [["logger.kind=other"], ["logger=wandb", "logger.project=a/b"]]
)
def test_a_wrong_key_is_refused_up_front(tmp_path, overrides):
    with pytest.raises(ConfigError, match=overrides[-1]):
        job_config(tmp_path, *overrides)


def test_a_light_job_and_its_report_load_no_heavy_library(corpus, tmp_path):
    script = """
import sys
from stepfinder.cli.main import main
import stepfinder.experiments.judge
corpus, folder = sys.argv[1:]
paths = [f"data.train={corpus}", f"output_dir={folder}"]
assert not main(["train", "model=signals", "test_share=0.3", *paths])
assert not main(["report", folder])
heavy = {"torch", "lightning", "wandb", "tensorboard", "matplotlib"}
print("loaded:", sorted(heavy & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, corpus, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("loaded: []\n"), done.stderr
