"""Small runs for the tests of signals and of the models over them."""

import random

from hypothesis import strategies as st

from stepfinder.formats.text_calls import with_text_calls
from stepfinder.trajectory import Label, Step, StepKind, Trajectory

_TOPICS = (
    "river bridge harbour forest market castle valley garden island temple desert canal "
    "orchard glacier meadow tunnel"
)
_FRAGMENTS = [
    "the answer is ",
    "4,120",
    "assume",
    "Error",
    "```",
    "edit {",
    "\n",
    "橋",
    "{x}",
    "A ",
]

texts = st.one_of(
    st.text(max_size=30), st.lists(st.sampled_from(_FRAGMENTS), max_size=8).map("".join)
)
steps = st.builds(
    Step,
    agent=st.one_of(st.sampled_from(["A", "B (thought)", "{agent}", ""]), st.text(max_size=5)),
    content=texts,
    kind=st.sampled_from(StepKind),
    error=st.sampled_from([None, True, False]),
)
runs = st.builds(
    Trajectory,
    id=st.just("run"),
    steps=st.lists(steps, min_size=1, max_size=9).map(tuple),
    question=texts,
)


def run_of(*turns, question=""):
    """Each turn holds a step's arguments: agent, content, and perhaps kind and error."""
    return with_text_calls(Trajectory("run", tuple(Step(*turn) for turn in turns), question))


def planted(count, marker, *, seed=0, length=8):
    """Runs of look-alike steps. The labelled one, anywhere in the run, holds `marker`."""
    rng = random.Random(seed)
    logs = []
    for _ in range(count):
        culprit = rng.randrange(length)
        turns = []
        for t in range(length):
            words = rng.sample(_TOPICS.split(), 6)
            if t == culprit and marker:
                words[rng.randrange(6)] = marker
            turns.append(Step("AB"[t % 2], " ".join(words)))
        logs.append(Trajectory("run", tuple(turns), label=Label(culprit, turns[culprit].agent)))
    return logs
