"""Reading what each feature costs."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fsl_duck.data.new_rows import read_new_rows
from fsl_duck.errors import FslDuckError

_COLUMNS = ("feature", "cost")


def read_costs(source: Any) -> dict[str, float]:
    """Read a mapping, or a file or frame with the columns `feature` and `cost`."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=list(_COLUMNS))
    try:
        # As levels of no stored column, the names are read as they are written.
        rows = read_new_rows(source, {"feature": (), "cost": None})
    except FslDuckError as error:
        raise FslDuckError(
            f"Could not read the costs, which need the columns feature and cost. {error}"
        ) from error
    costs: dict[str, float] = {}
    for written, cost in zip(rows.text["feature"], rows.features["cost"], strict=True):
        name = unicodedata.normalize("NFC", written)
        if name in costs:
            raise FslDuckError(f"The costs list {name!r} twice. Give each feature one row.")
        if not 0 <= cost < math.inf:
            found = "missing" if math.isnan(cost) else f"{cost:g}"
            raise FslDuckError(f"The cost of {name!r} is {found}. Give a number of 0 or more.")
        costs[name] = float(cost)
    return costs
