"""Validators of parameters. Their errors name the parameter and the value."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

MAX_INT = 2**31 - 1


def check_integer(name: str, value: Any, minimum: int, maximum: int = MAX_INT) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):  # int is much faster
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if not minimum <= int(value) <= maximum:
        raise ValueError(f"{name} must be from {minimum} to {maximum}, got {value}")
    return int(value)


def check_float(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    return float(value)


def check_float_or_auto(name: str, value: Any) -> float | None:
    """Return None for ``"auto"``."""
    if not isinstance(value, str):
        return check_float(name, value)
    if value != "auto":
        raise ValueError(f"{name} must be a number or 'auto', got {value!r}")
    return None


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, got {value!r}")
