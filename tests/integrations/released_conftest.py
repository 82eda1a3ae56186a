"""Copy this beside your agent tests. A failing one then reports where its run went wrong."""

from functools import cache

import pytest

from stepfinder import Attributor, StepFinderError


@pytest.fixture
def agent_log():
    """A list for the test to put the run's messages in, in any supported dialect."""
    return []


@cache
def attributor():
    return Attributor.from_pretrained()  # Or the folder of a model that knows your system.


def suspects(messages):
    try:
        result = attributor().attribute(messages)
    except StepFinderError as error:
        return f"No attribution: {error}"
    lines = [
        f"{one.probability:4.0%}  step {one.step}, {one.agent}: {one.excerpt}"
        for one in result.candidates
    ]
    return "\n".join([*lines, *result.warnings])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    messages = getattr(item, "funcargs", {}).get("agent_log")
    if report.when == "call" and report.failed and messages:
        report.sections.append(("StepFinder suspects", suspects(messages)))
    return report
