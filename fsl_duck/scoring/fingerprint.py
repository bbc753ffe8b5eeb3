"""A hash of a user's object: its state, its code, and whatever that code calls or reads.

Installed libraries count by name and version. Line numbers, comments, docstrings and addresses do
not count, so the same object has the same hash in another process.
"""

import copyreg
import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, cast

import numpy as np
import pandas as pd

from fsl_duck.scoring.description import NO_EFFECT_ON_SCORES, digest_of

# A place is a global, a closure's cell or an attribute, known by the names that lead to it.
Place = tuple[str, ...]

# A new release of these makes no new landscape: that they still give the same scores is checked.
_CHECKED_LIBRARIES = {"fsl_duck", "numpy", "pandas", "scipy", "sklearn"}
_BOOKKEEPING = {
    *("__dict__", "__doc__", "__module__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__", "__dataclass_fields__"),
    *("__static_attributes__", "_abc_impl", "_sklearn_version"),
}
# Counters, logs and caches: places that using an object has been seen to change. A cache that is
# full stops changing, so they are remembered.
_scratch: set[Place] = set()


def fingerprint(thing: Any, use: Callable[[], Any]) -> str:
    """Hash an object together with what `use`, which tries it out, returns."""
    before = _Reader(thing).places
    behavior = use()
    after = _Reader(thing).places
    _scratch.update(place for place in before if before[place] != after.get(place))
    lasting = [
        (place, content)
        for place, content in after.items()
        if not any(place[:end] in _scratch for end in range(2, len(place) + 1))
    ]
    return digest_of(lasting, behavior)


class _Reader:
    """Walks an object. `places` hashes what each place holds, less the places within it."""

    def __init__(self, thing: Any) -> None:
        self.places: dict[Place, str] = {}
        self._seen: dict[int, tuple[Place, Any]] = {}
        self._visit((), "", thing)

    def _visit(self, parent: Place, name: str, thing: Any) -> None:
        self.places[*parent, name] = digest_of(self._read(thing, (*parent, name)))

    def _visit_all(self, parent: Place, named: Iterable[tuple[str, Any]]) -> None:
        for name, thing in sorted(named, key=lambda pair: pair[0]):
            if name not in _BOOKKEEPING:
                self._visit(parent, name, thing)

    def _read(self, thing: Any, at: Place) -> Any:
        kind = type(thing)
        if thing is None or thing is ... or kind in (bool, int, float, complex, str):
            return repr(thing)
        if kind in (bytes, bytearray):
            return hashlib.sha256(thing).hexdigest()
        if kind is tuple:
            return ["tuple", *self._items(thing, at)]
        if kind in (set, frozenset):
            return ["set", *sorted(digest_of([*_Reader(item).places.items()]) for item in thing)]
        if name := _library_name(thing):
            return name
        if id(thing) in self._seen:
            return self._seen[id(thing)][0]
        # The object is kept, so that its id is not given to another.
        self._seen[id(thing)] = (at, thing)
        return [kind.__name__, self._read_new(thing, at)]

    def _items(self, items: Iterable[Any], at: Place) -> list[Any]:
        return [self._read(item, (*at, str(number))) for number, item in enumerate(items)]

    def _read_new(self, thing: Any, at: Place) -> Any:
        if type(thing) is list:
            return self._items(thing, at)
        if type(thing) in (dict, MappingProxyType):
            return self._items(thing.items(), at)
        if isinstance(thing, np.generic) or type(thing) is np.ndarray:
            return self._array(np.asarray(thing), at)
        if isinstance(thing, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(thing)
            columns = [column.array for _, column in frame.items()]
            return self._items([frame.index.tolist(), frame.columns.tolist(), *columns], at)
        if isinstance(thing, type):
            self._visit_all((*at, thing.__qualname__), vars(thing).items())
            return self._items(thing.__bases__, at)
        if isinstance(thing, FunctionType):
            return self._function(thing, (*at, thing.__qualname__))
        if isinstance(thing, CodeType):
            return self._code(thing, at)
        if isinstance(thing, ModuleType):
            return None
        return self._object(thing, at)

    def _array(self, array: np.ndarray, at: Place) -> Any:
        if array.dtype.names:
            # The padding between fields holds anything.
            return self._items([(name, array[name]) for name in array.dtype.names], at)
        is_raw = not array.dtype.hasobject
        return [
            str(array.dtype),
            array.shape,
            self._read(array.tobytes() if is_raw else array.tolist(), at),
        ]

    def _code(self, code: CodeType, at: Place) -> Any:
        steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
        arguments = inspect.getargs(code)
        return [self._items(steps, at), code.co_exceptiontable.hex(), arguments]

    def _function(self, function: FunctionType, at: Place) -> Any:
        code = function.__code__
        cells = []
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                cells.append((name, cell.cell_contents))
        self._visit_all(at, [*cells, *vars(function).items()])
        defaults = self._items([function.__defaults__, function.__kwdefaults__], at)
        if _is_library_file(code.co_filename):
            return [Path(code.co_filename).name, code.co_qualname, defaults]
        found = _names_in(code, "LOAD_GLOBAL", "LOAD_NAME") & function.__globals__.keys()
        read = [(name, function.__globals__[name]) for name in sorted(found)]
        self._visit_all(at, read)
        imported = sorted(_names_in(code, "IMPORT_NAME") & sys.modules.keys())
        reached = [value for _, value in read + cells] + [sys.modules[name] for name in imported]
        self._modules(reached, _names_in(code, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"), at)
        return [self._read(code, (*at, "code")), defaults]

    def _modules(self, things: list[Any], names: set[str], at: Place) -> None:
        """Read from the user's own modules what a function may take from them."""
        done: list[ModuleType] = []
        for module in things:
            if isinstance(module, ModuleType) and module not in done and not _library_name(module):
                done.append(module)
                taken = [(name, vars(module)[name]) for name in sorted(names & vars(module).keys())]
                self._visit_all((*at, module.__name__), taken)
                things += [value for _, value in taken]

    def _object(self, thing: Any, at: Place) -> Any:
        if isinstance(thing, MethodType | BuiltinFunctionType):
            return self._items([getattr(thing, "__func__", thing.__name__), thing.__self__], at)
        if isinstance(thing, property):
            return self._items([thing.fget, thing.fset], at)
        if _library_name(type(thing)) and hasattr(thing, "__wrapped__"):
            # Static and class methods, and functions that are cached or compiled.
            return self._read(thing.__wrapped__, at)
        kind = self._read(type(thing), (*at, "class"))
        try:
            reduce = copyreg.dispatch_table.get(type(thing))
            reduced: Any = reduce(thing) if reduce else thing.__reduce_ex__(4)
        except Exception:
            # A lock, an open file or a connection: only its use can tell.
            return [kind, str(getattr(thing, "__name__", ""))]
        if isinstance(reduced, str):
            return [kind, reduced]
        _, arguments, state, *items = [*cast(list[Any], reduced), None]
        if isinstance(state, dict):
            self._visit_all((*at, type(thing).__name__), _lasting_state(thing, state))
            state = None
        return [
            kind,
            self._items([arguments, state, *(list(each or ()) for each in items[:2])], at),
        ]


def _lasting_state(thing: Any, state: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    """Yield an object's attributes, less a library estimator's defaults and settings for speed."""
    defaults = {}
    is_library = hasattr(thing, "get_params") and _library_name(type(thing))
    if is_library:
        defaults = {
            n: p.default for n, p in inspect.signature(type(thing).__init__).parameters.items()
        }
    for name, value in state.items():
        is_simple = value is None or type(value) in (bool, int, float, str)
        is_default = is_simple and name in defaults and repr(value) == repr(defaults[name])
        if not (is_default or (is_library and name in NO_EFFECT_ON_SCORES)):
            yield str(name), value


def _names_in(code: CodeType, *operations: str) -> set[str]:
    """Return the names that some operations take, in the code and in the functions within it."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    within = (each for each in code.co_consts if isinstance(each, CodeType))
    return names.union(*(_names_in(each, *operations) for each in within))


def _library_name(thing: Any) -> str | None:
    """Name a module, class or function of an installed library; None for anything else."""
    if isinstance(thing, ModuleType):
        module, name = thing, ""
    elif isinstance(thing, type | FunctionType | BuiltinFunctionType):
        found = sys.modules.get(getattr(thing, "__module__", None) or "")
        name = thing.__qualname__
        is_there = getattr(found, name, None) is thing or _is_written_in_c(thing)
        if found is None or not is_there:
            return None
        module = found
    else:
        return None
    package = module.__name__.partition(".")[0]
    file = getattr(module, "__file__", None)
    if not (_is_library_file(file) if file else package in sys.stdlib_module_names):
        return None
    # Libraries move classes between their private modules.
    path = ".".join(
        part for part in module.__name__.split(".") if part == package or part[0] != "_"
    )
    is_checked = package in _CHECKED_LIBRARIES or package in sys.stdlib_module_names
    return f"{path}.{name} {'' if is_checked else getattr(sys.modules[package], '__version__', '')}"


def _is_written_in_c(thing: Any) -> bool:
    return isinstance(thing, type) and not {"__module__", "__dict__"} & vars(thing).keys()


@cache
def _is_library_file(file: str) -> bool:
    folders = [Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]]
    path = Path(file)
    return (
        file.startswith("<frozen ")
        or bool({"site-packages", "dist-packages"} & set(path.parts))
        or any(path.is_relative_to(folder) for folder in folders)
    )
