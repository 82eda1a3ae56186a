"""These tests fail on purpose: `pytest examples/pytest_hook` shows the plugin at work."""

import json
from pathlib import Path


def run_team():
    """Stands in for your agents, by replaying a recorded run."""
    return json.loads((Path(__file__).parents[1] / "failed_run.json").read_text())["messages"]


def test_the_order_uses_the_real_stock(agent_log):
    agent_log += run_team()
    assert "9,780" not in agent_log[-1]["content"]


def test_the_team_does_nothing_wrong(assert_no_findings):
    assert_no_findings(run_team(), skip=["loop"])
