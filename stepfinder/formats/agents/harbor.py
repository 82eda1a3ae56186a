"""Harbor job folders: a trial's ATIF trajectory, with the outcome that is stored beside it."""

import json
from dataclasses import replace
from pathlib import Path

from stepfinder.errors import LogError
from stepfinder.formats.agents.folders import RESULTS, TRAJECTORY, trial_folder
from stepfinder.formats.agents.splitting import Runs, each_document, opening
from stepfinder.formats.limits import check_size
from stepfinder.formats.log_file import LogFile
from stepfinder.formats.messages.atif import add_atif, is_atif
from stepfinder.formats.messages.conversation import Conversation, to_trajectory
from stepfinder.formats.outcomes import verdict
from stepfinder.formats.transcript import Message
from stepfinder.formats.values import Json, as_dict, as_list, as_name, dicts, dig, fields
from stepfinder.trajectory import StepKind, Trajectory

# These come after the agent has stopped, so they say nothing of its run.
_VERIFIER_FAULTS = ("Verifier", "Reward", "AddTests")


def detect(log: LogFile) -> bool:
    record = opening(log)
    return _is_trial_result(record) or bool(log.path and trial_folder(log.path) and is_atif(record))


def read(log: LogFile) -> Runs:
    folder = trial_folder(log.path) if log.path else None
    return each_document(log, lambda record, _: _trial(record, folder))


def _is_trial_result(record: Json) -> bool:
    return {"task_name", "trial_name", "agent_info"} <= record.keys()


def _trial(record: Json, folder: Path | None) -> Trajectory:
    if _is_trial_result(record):
        crash = _exception(record)
        raise LogError(
            f"this is the result of a Harbor trial{f' that ended with {crash}' * bool(crash)}, and "
            f"has no steps. Pass the trial's folder; if it has no agent/{TRAJECTORY}, the trial "
            "must be run again with an agent that writes one."
        )
    if folder is None or not is_atif(record):
        raise LogError(
            f"this is not agent/{TRAJECTORY} in a Harbor trial's folder. Leave out --format."
        )
    conversation = Conversation(record=fields(record))
    for part in _parts(conversation, fields(record), folder / "agent"):
        add_atif(conversation, part)
    task, result = _result(conversation, folder)
    succeeded = _rewarded(conversation, folder, result)
    if (crash := _exception(result)).startswith(_VERIFIER_FAULTS):
        conversation.account.warn(f"the trial's verifier failed with {crash}")
    elif crash:
        conversation.append(Message(StepKind.SYSTEM, text=crash, error=True, place=RESULTS[0]))
        succeeded = bool(succeeded)
    run = to_trajectory(conversation)
    outcome = run.succeeded if succeeded is None else succeeded
    return replace(run, succeeded=outcome, question_id=task or run.question_id)


def _parts(conversation: Conversation, record: Json, agent: Path) -> list[Json]:
    """The trajectory and its continuations, each with its sub-agents' files embedded."""
    parts, seen = [], {TRAJECTORY}

    def cited(name: object) -> Json:
        # Only a file of this folder, and only once, whatever path the log gives.
        file = Path(as_name(name)).name
        if not file or file in seen:
            return {}
        seen.add(file)
        return as_dict(_load(conversation, agent / file))

    while record:
        embedded = list(as_list(record.get("subagent_trajectories")))
        for step in dicts(record.get("steps")):
            for result in dicts(dig(step, "observation", "results")):
                for reference in dicts(result.get("subagent_trajectory_ref")):
                    if sub := cited(name := reference.get("trajectory_path")):
                        reference["trajectory_id"] = name
                        embedded.append(sub | {"trajectory_id": name})
        parts.append(record | {"subagent_trajectories": embedded})
        sequel = record.get("continued_trajectory_ref")
        record = cited(sequel)
        if sequel and not record:
            conversation.account.warn(f"the run goes on in {as_name(sequel)}, which is not here")
    return parts


def _result(conversation: Conversation, folder: Path) -> tuple[str, Json]:
    """The task's name, and what the harness recorded of this trial or step."""
    trial = folder.parent.parent if folder.parent.name == "steps" else folder
    result = as_dict(next(filter(None, (_load(conversation, trial / n) for n in RESULTS)), None))
    # A trial's folder is named TASK__SUFFIX.
    task = as_name(result.get("task_name")) or trial.name.rpartition("__")[0]
    if trial == folder:
        return task, result
    own = (
        step for step in dicts(result.get("step_results")) if step.get("step_name") == folder.name
    )
    return task and f"{task}/{folder.name}", next(own, {})


def _rewarded(conversation: Conversation, folder: Path, result: Json) -> bool | None:
    rewards = dig(result, "verifier_result", "rewards")
    for name in ("reward.json", "reward.txt"):
        if rewards is None:
            rewards = _load(conversation, folder / "verifier" / name)
    if isinstance(rewards, dict) and "reward" not in rewards:
        return verdict(rewards.values())
    return verdict([rewards["reward"] if isinstance(rewards, dict) else rewards])


def _exception(result: Json) -> str:
    said = [dig(result, "exception_info", key) for key in ("exception_type", "exception_message")]
    return ": ".join(filter(None, map(as_name, said)))


def _load(conversation: Conversation, path: Path) -> object:
    """The JSON in a side file. None if there is none, since the run is worth reading without."""
    if not path.is_file():
        return None
    try:
        check_size(path.stat().st_size)
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError, LogError):
        conversation.account.warn(f"{path.name} beside the log cannot be read")
        return None
