"""Runs that are kept in several files.

Harbor has JOB/TRIAL/[steps/STEP/]{agent,verifier}, and OpenHands a state beside its events.
"""

from pathlib import Path

TRAJECTORY = "trajectory.json"
RESULTS = ("result.json", "results.json")
OPENHANDS_STATE = "base_state.json"
_OF_A_JOB = {*RESULTS, "config.json", "lock.json", "job.log"}
_OF_A_TRIAL = {*_OF_A_JOB, "trial.log", "exception.txt", "verifier", "artifacts", "user-agent"}


def trial_folder(path: Path) -> Path | None:
    """The trial, or the step of one, whose trajectory this is."""
    if path.name != TRAJECTORY:
        return None
    agent = path.absolute().parent
    return agent.parent if agent.name == "agent" and _is_trial(agent.parent) else None


def holds_events(path: Path) -> bool:
    return path.name == "events" and path.with_name(OPENHANDS_STATE).is_file() and path.is_dir()


def is_side_file(path: Path) -> bool:
    """Whether a file or folder met in a folder is part of a run that another file stands for."""
    if holds_events(path):
        return True
    folder = path.parent
    if folder.name == "agent" and _is_trial(folder.parent):
        # The agent's own logs tell the same run again, and are read only in the trajectory's place.
        is_data = path.suffix in (".json", ".jsonl", ".traj") or path.is_dir()
        return path.name != TRAJECTORY if (folder / TRAJECTORY).is_file() else not is_data
    if path.name not in _OF_A_TRIAL:
        return False
    if _is_trial(folder):
        # Without a trajectory, the result is what says that there was a trial.
        return path.name not in RESULTS or _has_trajectory(folder)
    return path.name in _OF_A_JOB and any(map(_is_trial, folder.iterdir()))


def _is_trial(folder: Path) -> bool:
    has_work = any((folder / name).is_dir() for name in ("agent", "steps"))
    return has_work and any(
        (folder / name).exists() for name in ("verifier", "trial.log", *RESULTS)
    )


def _has_trajectory(folder: Path) -> bool:
    own = folder / "agent" / TRAJECTORY
    return own.is_file() or any(folder.glob(f"steps/*/agent/{TRAJECTORY}"))
