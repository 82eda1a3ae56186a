import os
import signal
import sys

import pytest

from stepfinder import Attributor, StepFinderError
from stepfinder.cli.workers import attribute_each
from tests.factories import simulated

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def test_workers_give_the_same_results_in_the_same_order():
    attribute, runs = Attributor.from_pretrained().attribute, simulated(40)
    assert list(attribute_each(attribute, runs, 2)) == list(map(attribute, runs))


def test_only_a_few_chunks_are_read_ahead():
    runs = iter(simulated(40) * 10)
    results = attribute_each(Attributor.from_pretrained().attribute, runs, 2)
    for _ in range(10):
        next(results)
    results.close()
    assert len(list(runs)) > 300


def test_a_killed_worker_is_reported_and_does_not_hang():
    attribute, parent = Attributor.from_pretrained().attribute, os.getpid()

    def doomed(run):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return attribute(run)

    with pytest.raises(StepFinderError, match="--jobs 1"):
        list(attribute_each(doomed, simulated(40), 2))
