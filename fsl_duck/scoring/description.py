"""Readable descriptions of estimators and their parameters, for a landscape's identity."""

import functools
import hashlib
import inspect
import json
from types import CodeType, FunctionType
from typing import Any

import numpy as np

NO_EFFECT_ON_SCORES = ("n_jobs", "verbose", "memory")


def digest_of(*parts: Any) -> str:
    """Hash values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def is_plain(thing: Any) -> bool:
    """Say whether `describe` tells all: of simple values, or a known model set with them."""
    if type(thing).__module__.startswith(("sklearn.", "fsl_duck.")) and hasattr(
        thing, "get_params"
    ):
        params = thing.get_params(deep=False)
        is_bare = vars(thing).keys() == vars(type(thing)(**params)).keys()
        return is_bare and all(map(_is_simple, params.values()))
    return _is_simple(thing)


def _is_simple(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_simple, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(_is_simple, value))
    return value is None or isinstance(value, bool | int | float | str | np.number | np.bool_)


def describe(thing: Any) -> Any:
    """Return JSON-ready data that is the same in every process.

    Of code it sees only a part, which is how format 1 knew it; `fingerprint` sees the rest.
    Parameters at their defaults are left out, so a library that adds one changes no identity.
    Nothing is ever rebuilt from a description.
    """
    if thing is None or isinstance(thing, bool | int | str):
        return thing
    if isinstance(thing, float):
        return thing if np.isfinite(thing) else repr(thing)
    if isinstance(thing, np.generic | np.ndarray):
        return describe(thing.tolist())
    if isinstance(thing, dict):
        return {str(key): describe(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple):
        return [describe(item) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if isinstance(thing, functools.partial):
        return describe([thing.func, thing.args, thing.keywords])
    if isinstance(thing, FunctionType):
        return _describe_function(thing)
    if isinstance(thing, CodeType):
        return digest_of(thing.co_code.hex(), thing.co_names, describe(thing.co_consts))
    if hasattr(thing, "__name__"):
        return _name(thing)
    return {"class": _name(type(thing)), "params": _describe_state(thing)}


def _name(thing: Any) -> str:
    package = str(getattr(thing, "__module__", "")).partition(".")[0]
    return f"{package}.{getattr(thing, '__qualname__', thing.__name__)}"


def _describe_function(function: FunctionType) -> Any:
    if _name(function).startswith(("sklearn.", "numpy.", "scipy.")):
        return _name(function)
    # Two lambdas share a name, so a user's function is known by its code and what it captures.
    captured = inspect.getclosurevars(function)
    plain = {k: v for k, v in captured.globals.items() if isinstance(v, int | float | str | tuple)}
    nonlocals = {k: v for k, v in captured.nonlocals.items() if v is not function}
    body = describe([function.__code__, function.__defaults__, plain, nonlocals])
    return {"function": _name(function), "code": digest_of(body)}


def _describe_state(thing: Any) -> Any:
    if hasattr(thing, "get_params"):
        signature = inspect.signature(type(thing).__init__).parameters
        defaults = {name: repr(parameter.default) for name, parameter in signature.items()}
        return {
            name: describe(value)
            for name, value in thing.get_params(deep=False).items()
            if name not in NO_EFFECT_ON_SCORES and repr(value) != defaults.get(name)
        }
    if isinstance(thing, np.random.RandomState):
        return digest_of(describe(thing.get_state()))
    if hasattr(thing, "tolist"):
        return describe(thing.tolist())
    return describe(vars(thing)) if hasattr(thing, "__dict__") else repr(thing)
