"""scikit-learn selectors. They work in memory and need no warehouse."""

from fsl_duck.selectors.exhaustive import ExhaustiveSelector
from fsl_duck.selectors.scatter import ScatterSearchSelector

__all__ = ["ExhaustiveSelector", "ScatterSearchSelector"]
