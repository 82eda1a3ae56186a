"""Terminal output. Results go to stdout; progress and warnings go to stderr."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# Control characters other than tab and newline, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_bars_open = 0
_filter: Callable[[str], str] = str


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def excerpt(text: str, width: int = 160) -> str:
    """The start of a text, on one printable line."""
    line = " ".join(text[: width * 20].split())
    return printable(line if len(line) <= width else line[: width - 1] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def filter_notes(change: Callable[[str], str] = str) -> None:
    """Pass all that goes to stderr through `change`, since errors and warnings quote logs."""
    global _filter
    _filter = change


def note(message: str) -> None:
    print(printable(_filter(message)), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


def rich_console(*, stderr: bool = False) -> "Console":
    """A console that takes text as text: no markup, emoji codes or highlighting."""
    from rich.console import Console

    class PlainConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with 1, which reads as a crash.

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 120
    return PlainConsole(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and yield the function that advances it.

    Only the outermost of nested bars is drawn.
    """
    global _bars_open
    if _bars_open or not sys.stderr.isatty():
        yield lambda _amount: None
        return
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    _bars_open += 1
    try:
        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=rich_console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(escape(printable(_filter(description))), total=total)
            yield lambda amount: bar.advance(task, amount)
    finally:
        _bars_open -= 1
