"""Classes as users name them, as models see them, and as a stored protocol refers to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsl_duck.data.table import Levels

_USUALLY_POSITIVE = ("1", "true", "yes")


@dataclass(frozen=True)
class ClassAt:
    """A class by its position in the table's sorted classes, which gives no label away."""

    position: int


def as_text(value: Any) -> str:
    """Spell a label or level as a table does."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def class_position(label: Any, classes: Levels) -> int | None:
    """Return the position of the class that a label names, if any does."""
    classes = classes or ()
    if isinstance(label, ClassAt):
        return label.position if label.position in range(len(classes)) else None
    text = as_text(label)
    if text in classes:
        return classes.index(text)
    alike = [place for place, name in enumerate(classes) if name.casefold() == text.casefold()]
    return alike[0] if len(alike) == 1 else None


def usual_positive(classes: Levels) -> int | None:
    """Return the position of the one class of two that is called 1, true or yes."""
    if classes is None or len(classes) != 2:
        return None
    found = [place for place, name in enumerate(classes) if name.casefold() in _USUALLY_POSITIVE]
    return found[0] if len(found) == 1 else None


def own_labels(classes: tuple[str, ...]) -> np.ndarray:
    """Return the classes as the user holds them: integers, booleans or text."""
    if all(name.removeprefix("-").isdecimal() and len(name) < 18 for name in classes):
        numbers = np.array([int(name) for name in classes], dtype=np.int64)
        if (np.diff(numbers) > 0).all():
            return numbers
    return np.array([False, True] if classes == ("False", "True") else classes)


def fitted_labels(classes: tuple[str, ...]) -> np.ndarray:
    """Return the user's labels if scikit-learn sorts them as the table does, else positions."""
    labels = own_labels(classes)
    return labels if (labels[:-1] < labels[1:]).all() else np.arange(len(classes))
