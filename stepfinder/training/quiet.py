"""Keeping Lightning's messages, exit codes and cluster detection out of a command."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

_LOGGERS = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]


def _silence_lightning() -> None:
    warnings.filterwarnings("ignore", module=r"lightning\..*")
    for logger in _LOGGERS:
        logger.setLevel(logging.ERROR)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    levels = [logger.level for logger in _LOGGERS]
    with warnings.catch_warnings():
        _silence_lightning()
        try:
            yield
        finally:
            for logger, level in zip(_LOGGERS, levels, strict=True):
                logger.setLevel(level)


@contextmanager
def stopping_as_asked(trainer: Trainer) -> Iterator[None]:
    """Lightning answers Ctrl-C with exit status 1, and SIGTERM with 0, which reads as success."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        if trainer.received_sigterm:
            raise SystemExit(128 + signal.SIGTERM) from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None


class OwnProcesses(LightningEnvironment):
    """Also keeps Lightning quiet in the processes that DDP spawns."""

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        _silence_lightning()
