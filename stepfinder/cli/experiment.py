"""The commands that take Hydra overrides. Their help loads neither Hydra nor torch."""

from itertools import takewhile

from stepfinder.parts import PART_GROUPS
from stepfinder.paths import shipped_dir

_FOOTER = """\
Any key can be overridden as KEY=VALUE.
  --cfg job          print every key with its value, and run nothing
  -m                 run a job for each combination of comma-separated values
  --config-dir DIR   also look for groups in DIR
  output_dir=DIR     where the results go (default: a new folder under outputs/)"""


def run_experiment(command: str, arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments:
        print(_help(command))
        return 0
    from stepfinder.experiments.launch import launch

    launch(command, arguments)
    return 0


def _help(command: str) -> str:
    """The comment that opens the command's config, and the options of the groups that it uses."""
    conf = shipped_dir("conf")
    lines = (conf / f"{command}.yaml").read_text(encoding="utf-8").splitlines()
    header = [line[2:] for line in takewhile(lambda line: line.startswith("#"), lines)]
    entries = [line.strip().removeprefix("- ").partition(":")[0] for line in lines]
    if "base/fit" in entries:
        entries += PART_GROUPS
    folders = {name: conf / name for name in entries if name.isidentifier()}
    if "sweep" in folders:
        folders["sweep"] = shipped_dir("sweeps")
    groups = [
        f"  {name + '=':<12}{', '.join(sorted(path.stem for path in folder.glob('*.yaml')))}"
        for name, folder in folders.items()
        if folder.is_dir()
    ]
    usage = f"usage: stepfinder {command} [KEY=VALUE ...]"
    return "\n".join([usage, "", *header, "", "Groups:", *groups, "", _FOOTER])
