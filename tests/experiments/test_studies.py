"""The studies in examples/studies, on tiny data."""

import csv
import importlib
from pathlib import Path

import pytest
import yaml

from stepfinder.experiments.launch import load_config
from tests.factories import QUICK, read_rows, run, simulated, write_corpus

STUDIES = Path(__file__).parents[2] / "examples" / "studies"
CONFIGS = ["--config-dir", STUDIES / "conf"]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(STUDIES)


def crossval(folder, *overrides):
    logs = write_corpus(folder.parent / "logs", simulated(12))
    keys = [f"data.train={logs}", "folds=2", "seeds=[0]", "trainer.batch_size=4", *QUICK]
    run("crossval", folder, *CONFIGS, *keys, *overrides)
    with (folder / "epochs.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_gradient_ratio_follows_lambda_and_changes_no_result(tmp_path):
    watch = "callbacks=gradient_ratio"
    crossval(tmp_path / "plain", "model=paper")
    strong = crossval(tmp_path / "strong", "model=paper", watch)
    weak = crossval(tmp_path / "weak", "model=paper", "model.lambda_temporal=0.09", watch)
    assert read_rows(tmp_path / "strong") == read_rows(tmp_path / "plain")
    ratios = [float(rows[0]["train/gradient_ratio"]) for rows in (strong, weak)]
    assert ratios[0] == pytest.approx(10 * ratios[1], rel=1e-4)
    assert ratios[0] > 1
    assert float(strong[0]["train/updates"]) == int(strong[0]["step"]) + 1


def test_hc_settings_are_the_published_ones_and_give_way_to_an_ablation(tmp_path):
    crossval(tmp_path / "run", "experiment=hc_settings", "ablation=no_position_bias")
    ours = yaml.safe_load((tmp_path / "run/config.yaml").read_text())["model"]
    published = load_config("train", ["experiment=paper_hc"]).model
    for key in ("alpha", "beta", "lambda_temporal", "scales"):
        assert ours[key] == getattr(published, key)
    assert ours["gamma"] == 0


def test_the_learners_are_compared_without_the_test_logs(monkeypatch):
    learners, logs = importlib.import_module("learners"), simulated(15)
    monkeypatch.setattr(learners, "ROUNDS", (5,))
    scored = [log for log, _ in learners.inner_scores(logs, [0], outer_folds=1)]
    tested = [logs[index] for index in learners.grouped_folds(logs, 5, 0)[0]]
    assert sorted(log.id for log in [*scored, *tested]) == sorted(log.id for log in logs)
    linear, *others = learners.compare(logs, [0], outer_folds=1)
    assert "+0.0 [+0.0, +0.0]" in linear
    assert len(others) == 6
