"""The failures that a user can cause and mend."""

import difflib
from collections.abc import Iterable


class FslDuckError(ValueError):
    """An expected failure. Its message names the cause and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> FslDuckError:
    """Return the error for a name that is not among `known`, with the likeliest choices."""
    choices = list(known)
    if not choices:
        return FslDuckError(f"Unknown {kind} {name!r}. There is no {kind} yet.")
    if len(choices) > 30:
        closest = difflib.get_close_matches(name, choices, n=8, cutoff=0)
        return FslDuckError(f"Unknown {kind} {name!r}. The closest are: {', '.join(closest)}.")
    return FslDuckError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
