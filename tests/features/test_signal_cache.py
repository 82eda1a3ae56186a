import sqlite3
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from stepfinder.features import signal_cache
from stepfinder.features.signal_cache import cached_signals
from stepfinder.features.signals import compute_signals
from stepfinder.trajectory import CallLink, StepKind, Tool, ToolCall
from tests.factories import make_log, simulated


@pytest.fixture(autouse=True)
def computed(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPFINDER_CACHE", str(tmp_path))
    with patch.object(signal_cache, "compute_signals", wraps=compute_signals) as spy:
        yield spy


def content(signals):
    phrases = signals.phrases
    arrays = (signals.values, phrases.keys, phrases.values, phrases.starts)
    return [(one.dtype, one.tolist()) for one in arrays], list(signals.turns), signals.details


def test_loaded_signals_equal_computed_ones_whatever_the_name_and_label(computed):
    logs = [*simulated(6), make_log("lone \ud800 surrogate", length=1, label=0)]
    cached_signals(logs)
    loaded = cached_signals([replace(log, id="moved", label=None) for log in logs])
    assert computed.call_count == len(logs)
    assert list(map(content, loaded)) == [content(compute_signals(log)) for log in logs]
    assert any(one.details for one in loaded)


def test_a_change_to_anything_that_signals_read_is_another_entry(computed):
    log = make_log()
    of_a_step = {
        "agent": "Other",
        "content": "other",
        "kind": StepKind.TOOL_RESULT,
        "error": True,
        "calls": (ToolCall("1", "search", {"q": 1}),),
        "answers": CallLink(0, "1"),
        "parent": 0,
    }
    steps = [(*log.steps[:-1], replace(log.steps[-1], **{k: v})) for k, v in of_a_step.items()]
    changes = [{"question": "other"}, {"roles": {"Coder": "Code."}}, {"tools": (Tool("a"),)}]
    variants = [log, *(replace(log, **one) for one in changes + [{"steps": s} for s in steps])]
    cached_signals(variants)
    assert computed.call_count == len(variants)


@pytest.mark.parametrize("damage", ["arrays = zeroblob(99)", "notes = 7", "the file"])
def test_a_damaged_entry_is_computed_again_and_mended(tmp_path, computed, damage):
    (before,) = cached_signals([make_log()])
    (path,) = tmp_path.rglob("*.sqlite")
    if damage == "the file":
        path.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"UPDATE signals SET {damage}")
    for _ in range(2):
        np.testing.assert_array_equal(cached_signals([make_log()])[0].values, before.values)
    assert computed.call_count == 2
