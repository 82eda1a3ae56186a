"""Users' labels are keyed on fingerprints, so a log that a release read rightly keeps its own."""

import hashlib
import json
from pathlib import Path

import pytest

from stepfinder.formats import read

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "released_fingerprints.json").read_text())


def fingerprints(path):
    return [run.fingerprint() for run in read(path)]


@pytest.mark.parametrize("name", RELEASED["fixtures"])
def test_a_fixture_keeps_its_fingerprints(name):
    assert fingerprints(HERE / "fixtures" / name) == RELEASED["fixtures"][name]


@pytest.mark.parametrize("name", RELEASED["traces"])
def test_a_real_export_keeps_its_fingerprints(name, real_traces):
    assert fingerprints(real_traces / name) == RELEASED["traces"][name]


@pytest.mark.parametrize("name", RELEASED["data"])
def test_a_corpus_keeps_its_fingerprints(name, real_data):
    joined = " ".join(sorted(fingerprints(real_data / name)))
    assert hashlib.sha256(joined.encode()).hexdigest()[:32] == RELEASED["data"][name]
