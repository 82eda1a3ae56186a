"""One run of a team on a task. Each step works from what the steps before it said."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from stepfinder.data.simulation import mistakes, wording
from stepfinder.data.simulation.dice import Dice
from stepfinder.data.simulation.tasks import OPERATORS, Calculation, Condition, Lookup, Stage, Task
from stepfinder.data.simulation.teams import Team
from stepfinder.trajectory import CallLink, Step, StepKind, ToolCall

Choice = TypeVar("Choice")

_TOOL_ERROR_RATE = 0.25
_CACHED_COPY_RATE = 0.4
_HEDGE_RATE = 0.2
_ASIDE_RATE = 0.12


class Fault(StrEnum):
    WRONG_PLAN = "wrong plan"
    WRONG_INSTRUCTION = "wrong instruction"
    WRONG_ARGUMENT = "wrong tool argument"
    MISREAD_RESULT = "misread result"
    INVENTED_VALUE = "invented value"
    WRONG_OPERAND = "wrong operand"
    ARITHMETIC_SLIP = "arithmetic slip"
    DROPPED_CONSTRAINT = "dropped constraint"
    FALSE_CORRECTION = "false correction"
    MISREPORTED_ANSWER = "misreported answer"


@dataclass(frozen=True, slots=True)
class Opening:
    """A chance to go wrong: a kind of fault, at a step of the faultless run."""

    step: int
    fault: Fault


class Execution:
    """Runs on construction. `slip` goes wrong, and the step numbered `corrected` is made right."""

    def __init__(
        self,
        task: Task,
        team: Team,
        dice: Dice,
        *,
        slip: Opening | None = None,
        corrected: int | None = None,
    ) -> None:
        self._task, self._team, self._dice = task, team, dice
        self._slip, self._corrected = slip, corrected
        self._truth = task.solve()
        self._values: dict[str, int] = {}
        self.question = task.question
        self.steps: list[Step] = []
        self.openings: list[Opening] = []
        self.reason: str | None = None
        """What went wrong, in words."""

        self._open()
        for number, stage in enumerate(self._plan()):
            self._carry_out(number, stage)
        self.answer = self._conclude()
        self.true_answer = self._truth[task.stages[-1].name]

    def _decide(self, fault: Fault, *, faithful: Choice, wrong: Choice, right: Choice) -> Choice:
        """Settle what the next step says.

        `faithful` follows from the log so far, and so passes an earlier fault on. `right` is
        what someone who knows the solution would put in its place.
        """
        opening = Opening(len(self.steps), fault)
        self.openings.append(opening)
        if opening.step == self._corrected:
            return right
        if opening != self._slip:
            return faithful
        self.reason = f"{fault.capitalize()}: {_show(wrong)} in place of {_show(right)}."
        return wrong

    def _say(self, agent: str, phrases: tuple[str, ...], **blanks: object) -> None:
        dice = self._dice.fork("wording", len(self.steps))
        text = dice.pick(phrases).format(**blanks)
        if dice.chance(_HEDGE_RATE):
            text += f" {dice.pick(wording.HEDGES)}"
        self.steps.append(Step(agent, text[0].upper() + text[1:]))

    def _call(self, agent: str, tool: str, parameter: str, argument: str) -> None:
        text, call = (
            f'{tool}({parameter}="{argument}")',
            ToolCall("#0", tool, {parameter: argument}),
        )
        self.steps.append(Step(agent, text, StepKind.TOOL_CALL, calls=(call,)))

    def _reply(self, tool: str, text: str, *, error: bool = False) -> None:
        speaker, link = self._team.executor or tool, CallLink(len(self.steps) - 1, "#0")
        self.steps.append(Step(speaker, text, StepKind.TOOL_RESULT, error, answers=link))

    def _open(self) -> None:
        dice = self._dice.fork("opening")
        if self._team.has_system_prompt:
            prompt = wording.SYSTEM[len(self._team.workers) % len(wording.SYSTEM)]
            self.steps.append(Step("system", prompt, StepKind.SYSTEM))
        self.steps.append(Step("user", self._task.question, StepKind.USER))
        if dice.chance(0.4):
            self._say(self._team.planner, wording.OPENING)

    def _plan(self) -> tuple[Stage, ...]:
        dice, stages = self._dice.fork("plan"), self._task.stages
        place = dice.between(0, len(stages) - 1)
        muddled = mistakes.misunderstand(stages[place], dice)
        stage = self._decide(
            Fault.WRONG_PLAN, faithful=stages[place], wrong=muddled, right=stages[place]
        )
        plan = (*stages[:place], stage, *stages[place + 1 :])
        items = dice.pick(wording.PLAN_JOINTS).join(_instruction(stage, dice) for stage in plan)
        self._say(self._team.planner, wording.PLAN, items=items)
        return plan

    def _carry_out(self, number: int, stage: Stage) -> None:
        dice, team, right = self._dice.fork("stage", number), self._team, self._task.stages[number]
        worker = team.worker(number, looks_up=isinstance(stage, Lookup))
        if team.delegates:
            muddled = mistakes.misunderstand(right, dice.fork("instruction"))
            stage = self._decide(
                Fault.WRONG_INSTRUCTION, faithful=stage, wrong=muddled, right=right
            )
            item = _instruction(stage, dice)
            self._say(team.planner, wording.DELEGATION, worker=worker, item=item)
        if isinstance(stage, Lookup) and isinstance(right, Lookup):
            value = self._look_up(worker, stage, right, dice.fork("work"))
        elif isinstance(stage, Calculation) and isinstance(right, Calculation):
            value = self._calculate(worker, stage, right, dice.fork("work"))
        else:
            assert isinstance(stage, Condition)
            assert isinstance(right, Condition)
            value = self._honour(worker, stage, right)
        self._values[stage.name] = value
        is_last = number == len(self._task.stages) - 1
        if team.checker and (dice.chance(team.review_rate) or is_last):
            self._review(team.checker, stage.name, dice.fork("review"))
        if dice.chance(_ASIDE_RATE):
            speaker = dice.pick((team.planner, *team.workers))
            self._say(speaker, wording.ASIDE, number=dice.between(100, 9000))

    def _look_up(self, worker: str, stage: Lookup, right: Lookup, dice: Dice) -> int:
        argument = self._request(worker, stage, right, stage.argument(self._values), dice)
        record = self._task.record(stage.table, argument)
        if not dice.chance(_TOOL_ERROR_RATE):
            self._reply(stage.table.tool, json.dumps(record))
        elif dice.chance(_CACHED_COPY_RATE):
            copy = dice.pick(wording.CACHED).format(record=json.dumps(record))
            self._reply(stage.table.tool, dice.pick(wording.TOOL_ERRORS) + copy, error=True)
        else:
            self._reply(stage.table.tool, dice.pick(wording.TOOL_ERRORS), error=True)
            guess = dice.between(stage.table.low, stage.table.high)
            retry = "a second try"
            choice = self._decide(
                Fault.INVENTED_VALUE, faithful=retry, wrong=str(guess), right=retry
            )
            if choice != retry:
                self._say(worker, wording.FINDING, field=stage.field, subject=argument, value=guess)
                return guess
            argument = self._request(worker, stage, right, argument, dice)
            record = self._task.record(stage.table, argument)
            self._reply(stage.table.tool, json.dumps(record))
        value = self._decide(
            Fault.MISREAD_RESULT,
            faithful=record[stage.field],
            wrong=record[mistakes.other_field(stage, dice)],
            right=self._truth[stage.name],
        )
        if self._is_corrected():
            stage, argument = right, right.argument(self._truth)
        self._say(worker, wording.FINDING, field=stage.field, subject=argument, value=value)
        return value

    def _request(self, worker: str, stage: Lookup, right: Lookup, argument: str, dice: Dice) -> str:
        argument = self._decide(
            Fault.WRONG_ARGUMENT,
            faithful=argument,
            wrong=mistakes.other_argument(stage, argument, dice.fork(len(self.steps))),
            right=right.argument(self._truth),
        )
        self._call(worker, stage.table.tool, stage.table.parameter, argument)
        return argument

    def _calculate(self, worker: str, stage: Calculation, right: Calculation, dice: Dice) -> int:
        if self._is_corrected():
            stage = right
        known, truth = stage.numbers(self._values), self._truth[stage.name]
        numbers = self._decide(
            Fault.WRONG_ARGUMENT if self._team.uses_calculator else Fault.WRONG_OPERAND,
            faithful=known,
            wrong=mistakes.garble_one(known, dice.fork("operand")),
            right=right.numbers(self._truth),
        )
        formula, result = stage.formula(numbers), OPERATORS[stage.operator](numbers)
        fault, phrases = Fault.ARITHMETIC_SLIP, wording.WORKING
        if self._team.uses_calculator:
            self._call(worker, "calculator", "expression", formula)
            self._reply("calculator", str(result))
            fault, phrases = Fault.MISREAD_RESULT, wording.READING
        slipped = mistakes.garble(result, dice.fork("result"))
        value = self._decide(fault, faithful=result, wrong=slipped, right=truth)
        self._say(worker, phrases, name=stage.name, formula=formula, value=value)
        return value

    def _honour(self, worker: str, stage: Condition, right: Condition) -> int:
        amount = self._values[stage.source]
        if self._is_corrected():
            stage, amount = right, self._truth[stage.source]
        value = self._decide(
            Fault.DROPPED_CONSTRAINT,
            faithful=stage.change(amount) if stage.applies(amount) else amount,
            wrong=amount,
            right=self._truth[stage.name],
        )
        phrases = wording.RULE_SKIPPED if value == amount else wording.RULE_APPLIED
        percent = abs(stage.percent)
        self._say(worker, phrases, rule=stage.rule, percent=percent, amount=amount, value=value)
        return value

    def _review(self, checker: str, name: str, dice: Dice) -> None:
        self._values[name] = self._restate(Fault.FALSE_CORRECTION, name, dice)
        self._say(checker, wording.REVIEW, name=name, value=self._values[name])

    def _conclude(self) -> int:
        name = self._task.stages[-1].name
        answer = self._restate(Fault.MISREPORTED_ANSWER, name, self._dice.fork("answer"))
        self._say(self._team.planner, wording.ANSWER, value=answer, unit=self._task.unit)
        return answer

    def _restate(self, fault: Fault, name: str, dice: Dice) -> int:
        value = self._values[name]
        wrong = mistakes.garble(value, dice)
        return self._decide(fault, faithful=value, wrong=wrong, right=self._truth[name])

    def _is_corrected(self) -> bool:
        return len(self.steps) == self._corrected


def _instruction(stage: Stage, dice: Dice) -> str:
    verbs = {Lookup: wording.FETCH, Calculation: wording.WORK_OUT, Condition: wording.HONOUR}
    return f"{dice.pick(verbs[type(stage)])} {stage.describe()}"


def _show(choice: object) -> str:
    if isinstance(choice, Lookup | Calculation | Condition):
        return f'"{choice.describe()}"'
    return str(choice)
