"""Nested settings by the dotted keys that an override names them with."""

from collections.abc import Mapping
from typing import Any


def flatten(values: Mapping[Any, Any], *, sections: bool = False) -> dict[str, Any]:
    """With `sections`, `model` is a key as well as `model.alpha`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if sections or not isinstance(value, Mapping):
            flat[str(key)] = value
        if isinstance(value, Mapping):
            flat |= {f"{key}.{k}": one for k, one in flatten(value, sections=sections).items()}
    return flat
