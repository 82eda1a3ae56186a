"""How far a finding is believed to be the root cause."""

import json
from dataclasses import replace

import numpy as np
import pytest

from stepfinder import Attributor
from stepfinder.attribution.lift import lift_of_findings
from stepfinder.checks import Evidence, Finding
from stepfinder.formats import from_messages
from stepfinder.trajectory import Label
from tests.factories import run, write_corpus


def cut_off(number, names=("Planner", "Clerk"), wording="Next we look at shelf"):
    """It goes astray at step 1, and the limit that ends it is only a symptom."""
    said = [f"{wording} {number}{'ab'[t % 2] * (t + 1)}." for t in range(4)]
    said.append("Agent stopped due to iteration limit or time limit.")
    messages = [{"role": "user", "content": f"task{number}"}] + [
        {"role": "assistant", "name": names[t % 2], "content": text} for t, text in enumerate(said)
    ]
    return replace(from_messages(messages), label=Label(1, names[0]))


@pytest.mark.parametrize("own", [1e-9, 0.01, 0.3])
def test_a_finding_leads_however_low_the_model_rates_its_step(own):
    finding = Finding("loop", 2, "Clerk", None, "Repeats.", (Evidence(2, "again"),))
    probabilities = np.array([1 - own, 0, own])
    lifted = probabilities * np.exp(lift_of_findings([finding], probabilities).values)
    assert lifted / lifted.sum() == pytest.approx(0.4 * probabilities + [0, 0, 0.6])


def test_labels_teach_that_a_kind_is_a_symptom_but_only_for_their_own_system(tmp_path):
    logs = write_corpus(tmp_path / "logs", map(cut_off, range(18)))
    run("train", tmp_path, f"data.train={logs}", "model=signals")
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert config["calibration"]["trust"] == pytest.approx({"*": 0.06, "unfinished": 0.03 / 18.5})
    attributor = Attributor.from_pretrained(tmp_path)
    ours = attributor.attribute(cut_off(99))
    theirs = attributor.attribute(cut_off(99, ("Scout", "Medic"), "Vitals are stable in bay"))
    assert [one.findings[0].step for one in (ours, theirs)] == [5, 5]
    assert (ours.familiar, ours.step, theirs.familiar, theirs.step) == (True, 1, False, 5)
