"""What a copy without data may hold: scores and names of columns, but no label, row or fold.

Numbers pass. A column of text or of lists passes only if it is listed here, so a new one is left
empty until someone has decided that it is safe.
"""

import json
from collections.abc import Callable
from typing import Any

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse.sandbox import Connection, literal

_NAMES = (
    "dataset selected_from target group_column time_column weight_column feature features "
    "feature_a feature_b feature_names kept predominant smaller_features algorithm"
)
_OUR_WORDS = "source task kind scoring method measure engine environment libraries basis"
_HASHES = "digest layout_digest folds_digest other_digest among"
_SUBSETS_AND_SCORES = "bits best_bits scores best_fold_scores"
SHARED = {*f"{_NAMES} {_OUR_WORDS} {_HASHES} {_SUBSETS_AND_SCORES}".split()}
# These name classes.
WITHHELD = ("positive", "decisions")
# The label of a model quotes its parameters.
LABELS = ("model", "objective", "classifier")
_SETTINGS_OF_FORMAT_1 = (
    "model",
    "plain_params",
    "seed",
    "runs",
    "scale",
    "fill",
    "keep",
    "bundles",
)


def protocol(text: str) -> str:
    """Return a protocol without the parameters, splitter and scorer that may quote the data."""
    return _rewritten(text, _protocol)


def request(text: str) -> str:
    """Return a selection's request, whose objective is a protocol, likewise."""
    return _rewritten(text, lambda record: record | _objective(record))


def _objective(record: dict[str, Any]) -> dict[str, str]:
    return {"objective": protocol(record["objective"])} if record.get("objective") else {}


def _rewritten(text: str, change: Callable[[dict[str, Any]], dict[str, Any]]) -> str:
    """Change a JSON record. One that needs no change keeps its very text."""
    try:
        record = json.loads(text)
        changed = change(record)
    except (ValueError, TypeError, AttributeError) as error:
        raise FslDuckError(
            f"A stored protocol is damaged ({error!r}). Get a good copy of the warehouse."
        ) from error
    return text if changed == record else json.dumps(changed)


def _protocol(record: dict[str, Any]) -> dict[str, Any]:
    kept = dict(record) if "rules" in record else _of_format_1(record)
    if params := record.get("params"):
        # Any parameter of a user's own model may be a label, as DummyClassifier's constant is.
        kept["params"] = {k: v for k, v in params.items() if record["model"] and _is_setting(v)}
        kept["plain_params"] = record.get("plain_params") and kept["params"] == params
    return kept


def _of_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 wrote out the whole state of an estimator, a splitter and a scorer."""
    kept: dict[str, Any] = {}
    for key, value in record.items():
        match key, value:
            case ("folds", int()) | ("scoring" | "estimator", str()):
                kept[key] = value
            case "folds", _:
                kept[key] = "given"
            case "estimator", {"class": name}:
                kept[key] = {"class": name}
            case "params", _:
                kept[key] = {}
            case _:
                kept[key] = value if key in _SETTINGS_OF_FORMAT_1 else None
    return kept


def _is_setting(value: Any) -> bool:
    """A mapping, such as class_weight, has labels for keys; a described object is a mapping."""
    return all(map(_is_setting, value)) if isinstance(value, list) else not isinstance(value, dict)


REWRITTEN = {"protocol": protocol, "request": request, "selected_by": request}


class Redactor:
    """Gives, for each column of an attached warehouse, the SQL for what may be shared of it."""

    def __init__(self, db: Connection, catalog: str) -> None:
        self.db, self.catalog = db, catalog
        query = f"""
            select model, protocol, digest from {catalog}.landscapes
            union all select model, protocol, digest from {catalog}.samples
            union all select classifier, protocol, digest from {catalog}.selections
        """
        labelled = db.rows(query)
        query = f"select objective, request, digest from {catalog}.selections"
        for label, text, digest in db.rows(query):
            labelled.append((label, json.loads(request(text)).get("objective") or "{}", digest))
        self.labels: dict[str, str] = {}
        for label, text, digest in sorted(labelled):
            if "=" in label and not json.loads(protocol(text)).get("plain_params"):
                name = label.partition("=")[0].rpartition("-")[0] or "model"
                self.labels[label] = f"{name}-{digest[:6]}"

    def expression(self, table: str, column: str, kind: str) -> str:
        if column in LABELS:
            return _replaced(column, self.labels)
        if column in REWRITTEN:
            query = f"select distinct {column} from {self.catalog}.{table} where {column} not null"
            return _replaced(column, {old: REWRITTEN[column](old) for old in self.db.column(query)})
        if is_shared(column, kind):
            return column
        return "null" if column in WITHHELD else "[]" if kind.endswith("]") else "''"


def is_shared(column: str, kind: str) -> bool:
    return column in SHARED or not (kind in ("VARCHAR", "BLOB") or kind.endswith(("]", ")")))


def _replaced(column: str, replacements: dict[str, str]) -> str:
    cases = "".join(
        f" when {literal(old)} then {literal(new)}"
        for old, new in replacements.items()
        if new != old
    )
    return f"case {column}{cases} else {column} end" if cases else column
