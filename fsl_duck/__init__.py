"""Score every feature subset of a dataset, and explore the landscape in DuckDB."""

from typing import TYPE_CHECKING, Any

from fsl_duck.errors import FslDuckError

if TYPE_CHECKING:
    from fsl_duck.api import Warehouse
    from fsl_duck.selectors import ExhaustiveSelector, ScatterSearchSelector

__all__ = ["ExhaustiveSelector", "FslDuckError", "ScatterSearchSelector", "Warehouse"]


def __getattr__(name: str) -> Any:
    # Importing on first use keeps scikit-learn out of the commands that do not need it.
    if name not in __all__:
        raise AttributeError(f"module 'fsl_duck' has no attribute {name!r}")
    from importlib import import_module

    return getattr(
        import_module("fsl_duck.api" if name == "Warehouse" else "fsl_duck.selectors"), name
    )
