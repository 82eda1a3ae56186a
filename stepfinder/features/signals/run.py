"""A run as the signals see it. Only steps, question and prompts get in, so no label can leak."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from itertools import pairwise

from stepfinder.checks.effects import changes_something
from stepfinder.features.signals import cues
from stepfinder.features.signals.text import stated_answer, values_of, words_of
from stepfinder.trajectory import Step, StepKind, agent_key

_FEWEST_WORDS = 4
_ERROR_WINDOW = 40
_SHORT_STEP = 5
_TURNS_COMPARED = 4
_NEAR_COPY = 0.7


class Run:
    """The readings that several signals share. Each list has one item a step."""

    def __init__(self, steps: Sequence[Step], question: str, prompts: Iterable[str] = ()) -> None:
        self.steps = steps
        self.question_words = frozenset(words_of(question))
        self.question = question
        self.given_values = frozenset(values_of(question)).union(*map(values_of, prompts))
        self.words = [words_of(step.content) for step in steps]
        self.vocabulary = [frozenset(words) for words in self.words]
        self.speakers = [agent_key(step.agent) for step in steps]
        self.acts = [step.is_decision for step in steps]
        self._spaced_words = [_spaced(words) for words in self.words]
        self._found: dict[cues.Cue, dict[int, str]] = {}

    def __len__(self) -> int:
        return len(self.steps)

    def find(self, cue: cues.Cue) -> dict[int, str]:
        """The steps, other than tool results and system prompts, that hold the cue."""
        if cue not in self._found:
            self._found[cue] = {
                t: phrase
                for t, step in enumerate(self.steps)
                if step.kind not in (StepKind.TOOL_RESULT, StepKind.SYSTEM)
                and (phrase := cue.find(self.vocabulary[t], self._spaced_words[t]))
            }
        return self._found[cue]

    def share_of_step(self, t: int, words: int) -> float:
        """A count of distinct words as a share of the step's, damped for very short steps."""
        return words / (len(self.vocabulary[t]) + _SHORT_STEP)

    @cached_property
    def turns(self) -> list[int]:
        """How many times the speaker has spoken before."""
        return count_earlier(self.speakers)

    @cached_property
    def contributions(self) -> list[int]:
        """The steps where an agent does something: a call, or more than a few words."""
        return [
            t
            for t, step in enumerate(self.steps)
            if step.kind is StepKind.TOOL_CALL
            or (step.kind is StepKind.AGENT and len(self.words[t]) >= _FEWEST_WORDS)
        ]

    @cached_property
    def new_words(self) -> list[frozenset[str]]:
        seen = set(self.question_words)
        new_words = []
        for vocabulary in self.vocabulary:
            new_words.append(vocabulary - seen)
            seen |= vocabulary
        return new_words

    @cached_property
    def taken_up(self) -> list[int]:
        """How many of the step's new words a later step has too."""
        later: set[str] = set()
        counts = []
        for new, vocabulary in zip(self.new_words[::-1], self.vocabulary[::-1], strict=True):
            counts.append(len(new & later))
            later |= vocabulary
        return counts[::-1]

    @cached_property
    def echoes(self) -> list[float]:
        """For each step but the first, the share of its words that the step before has too."""
        return [len(before & now) / (len(now) or 1) for before, now in pairwise(self.vocabulary)]

    @cached_property
    def near_copies(self) -> dict[int, int]:
        """Each contribution that says much the same as one of its speaker's last few, with it."""
        recent: defaultdict[str, deque[tuple[int, Set[str]]]] = defaultdict(
            lambda: deque(maxlen=_TURNS_COMPARED)
        )
        copies = {}
        for t in self.contributions:
            terms = self.vocabulary[t].union(self.values[t])
            for earlier, others in recent[self.speakers[t]]:
                if likeness(terms, others) > _NEAR_COPY:
                    copies[t] = earlier
                    break
            recent[self.speakers[t]].append((t, terms))
        return copies

    @cached_property
    def values(self) -> list[dict[str, str]]:
        return [values_of(step.content) for step in self.steps]

    @cached_property
    def new_values(self) -> list[dict[str, str]]:
        seen = set(self.given_values)
        new_values = []
        for values in self.values:
            new_values.append({value: text for value, text in values.items() if value not in seen})
            seen.update(values)
        return new_values

    @cached_property
    def answers(self) -> dict[int, str]:
        """The answer that each step states, for the agent steps that state one."""
        return {
            t: answer
            for t, step in enumerate(self.steps)
            if self.acts[t] and (answer := stated_answer(step.content))
        }

    @cached_property
    def new_answers(self) -> dict[int, str]:
        """Each distinct answer, at the first step to state it."""
        earlier = count_earlier(answer.casefold() for answer in self.answers.values())
        return {t: self.answers[t] for t, n in zip(self.answers, earlier, strict=True) if n == 0}

    @cached_property
    def final_step(self) -> int:
        """The step that gives the run's result: the last one with an answer or with substance."""
        return max([*self.answers, *self.contributions[-1:]], default=len(self) - 1)

    @cached_property
    def final_text(self) -> str:
        return self.answers.get(self.final_step) or self.steps[self.final_step].content

    @cached_property
    def failures(self) -> dict[int, str]:
        """The steps that report a failure, each with the word or the mark that shows it."""
        return {t: sign for t in range(len(self)) if (sign := self._sign_of_failure(t))}

    @cached_property
    def callers(self) -> dict[int, int]:
        """For each tool result, the step that called; without links, the agent step before it."""
        return {
            t: link.step if (link := self.steps[t].answers) else latest
            for t, latest in self.latest_acts.items()
            if self.steps[t].answers or not self.steps[latest].calls
        }

    @cached_property
    def latest_acts(self) -> dict[int, int]:
        """For each tool result, the latest agent step before it."""
        acts: dict[int, int] = {}
        latest = None
        for t, step in enumerate(self.steps):
            if self.acts[t]:
                latest = t
            elif step.kind is StepKind.TOOL_RESULT and latest is not None:
                acts[t] = latest
        return acts

    @cached_property
    def changes(self) -> dict[int, str]:
        """The steps that call a tool to change something, each with the first such tool."""
        return {
            t: call.name
            for t, step in enumerate(self.steps)
            for call in reversed(step.calls)
            if changes_something(call)
        }

    def _sign_of_failure(self, t: int) -> str:
        step = self.steps[t]
        if step.error is not None:
            return "marked in the log" if step.error else ""
        if step.kind in (StepKind.SYSTEM, StepKind.USER):
            return ""
        # A failure is announced at once; further in, the same words are mostly content.
        opening = self.words[t][:_ERROR_WINDOW]
        word = cues.FAILURE.find(frozenset(opening), _spaced(opening))
        return f'"{word}"' if word else ""


def count_earlier(items: Iterable[object]) -> list[int]:
    """For each item, how many equal ones come before it."""
    seen: Counter[object] = Counter()
    counts = []
    for item in items:
        counts.append(seen[item])
        seen[item] += 1
    return counts


def likeness(first: Set[str], second: Set[str]) -> float:
    """The Jaccard index."""
    common = len(first & second)
    return common / (len(first) + len(second) - common or 1)


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "
