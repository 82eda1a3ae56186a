"""Making a command line safe for Hydra's grammar, which reads `&`, `é` or a comma in a path."""

import argparse
import os
import re
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

PATH_KEYS = {
    "output_dir",
    "checkpoint",
    "predictions",
    "encoder.name",
    "data.train",
    "data.test",
    "data.extra_train",
    "data.labels",
    "llm.prompts",
}
_FLAGS_WITH_A_VALUE = {
    *("--cfg", "-c", "--package", "-p"),
    *("--config-dir", "-cd", "--config-name", "-cn", "--config-path", "-cp"),
}
_LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]+)""")


def split_arguments(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Hydra's flags, which it accepts only together, and the overrides, quoted where needed."""
    flags: list[str] = []
    overrides: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_flag = argument.startswith("-") or previous in _FLAGS_WITH_A_VALUE
        (flags if is_flag or previous in ("--info", "-i") else overrides).append(argument)
    multirun = is_multirun(flags)
    return flags, [quote_override(one, multirun=multirun) for one in _with_own_encoder(overrides)]


def _with_own_encoder(overrides: list[str]) -> list[str]:
    """`encoder=ORG/NAME`, or a bare `encoder.name`, means that whole model with its own pooling."""
    overrides = [re.sub(r"^encoder=(?=[^,]*/)", "encoder.name=", one) for one in overrides]
    keys = {one.partition("=")[0] for one in overrides}
    if "encoder.name" in keys and not keys & {"encoder", "encoder.kind", "experiment"}:
        return ["encoder=minilm", *overrides]
    return overrides


def config_folders(flags: list[str]) -> tuple[list[Path], list[str]]:
    """The folder of `--config-dir`, if any, and the other flags."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=Path)
    parser.add_argument("-c", "--cfg", dest="cfg")  # Or `-c` would be read as short for `-cd`.
    known, others = parser.parse_known_args(flags)
    folders = [known.config_dir.absolute()] if known.config_dir else []
    return folders, others + ["--cfg"] * bool(known.cfg)


def is_multirun(flags: list[str]) -> bool:
    return "-m" in flags or "--multirun" in flags


def quote_override(override: str, *, multirun: bool = False) -> str:
    key, equals, value = override.partition("=")
    if not equals or value in ("", "null") or value[0] in "'\"":
        return override
    if key.lstrip("+") not in PATH_KEYS:
        return override if _parses(override) else f"{key}={quote(value)}"
    if key == "output_dir":
        value = os.path.expanduser(value)  # noqa: PTH111  Hydra makes this folder, as written.
    if _exists(value):
        return f"{key}={quote(value.replace('${', chr(92) + '${'))}"
    if key != "output_dir":
        if value.startswith("[") and value.endswith("]") and "],[" not in value:
            return f"{key}=[{_quote_each(value[1:-1])}]"
        if multirun:
            return override if value.startswith("[") else f"{key}={_quote_each(value)}"
    return f"{key}={quote(value)}"


def quote(text: str) -> str:
    """Inside quotes, Hydra reads a backslash as an escape only before a quote."""
    escaped = re.sub(r"(\\*)('|\Z)", lambda m: 2 * m[1] + ("\\'" if m[2] else ""), text)
    return f"'{escaped}'"


def _quote_each(items: str) -> str:
    return ",".join(
        item if item[0] in "'\"" or item == "null" else quote(item)
        for item in _LIST_ITEM.findall(items)
    )


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        # A mistake in a list or a sweep function must stay a mistake.
        return bool(re.match(r"[^=]*=(\[|\{|\w+\()", override))
    return True
