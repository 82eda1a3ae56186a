"""Refusing a report's path that would destroy something, as `--html *.json` would the first log."""

import argparse
from pathlib import Path

from stepfinder.errors import ConfigError

# CI servers name their summary files with no suffix.
_SUFFIXES = {
    "html": (".html", ".htm"),
    "junit": (".xml", ".junit"),
    "markdown": (".md", ".markdown", ""),
}


def check_report_paths(arguments: argparse.Namespace) -> None:
    given = [*arguments.logs, *arguments.reference]
    for flag, suffixes in _SUFFIXES.items():
        if (path := getattr(arguments, flag, None)) is None:
            continue
        remedy = f"Give a file's name that ends in {suffixes[0]}."
        # A report is renamed into place, which would replace a device or a pipe.
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not a regular file"
            raise ConfigError(f"--{flag} {path} is {what}. {remedy}")
        is_other = path.exists() and path.stat().st_size and path.suffix.lower() not in suffixes
        if is_other or path.resolve() in (Path(name).resolve() for name in given):
            raise ConfigError(f"--{flag} {path} would overwrite that file. {remedy}")
        given.append(path)
