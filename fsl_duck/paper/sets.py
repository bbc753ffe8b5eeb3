"""The papers' datasets, and where to get them."""

from pathlib import Path
from typing import NamedTuple

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_source
from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse.datasets import Dataset


class PaperSet(NamedTuple):
    """`drop` lists columns that the paper does not count as features, if a copy has them."""

    openml_id: int | None
    n_rows: int
    n_features: int
    drop: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()


LANDSCAPE_SETS = {
    "diabetes": PaperSet(37, 768, 8),
    "breast-cancer": PaperSet(13, 286, 9),
    "breast-w": PaperSet(15, 699, 9),
    "page-blocks": PaperSet(30, 5473, 10),
    "vowel": PaperSet(307, 990, 12, drop=("Train or Test", "Train_or_Test")),
    "heart-statlog": PaperSet(53, 270, 13),
    # The paper counts schizo's ID column among its 14 features.
    "schizo": PaperSet(466, 340, 14, numeric=("ID",)),
    "credit-approval": PaperSet(29, 690, 15),
    "zoo": PaperSet(62, 101, 16, drop=("animal",)),
    "vote": PaperSet(56, 435, 16),
    "pendigits": PaperSet(32, 10992, 16),
    "letter": PaperSet(6, 20000, 16),
    "vehicle": PaperSet(54, 846, 18),
    "lymph": PaperSet(10, 148, 18),
}
MICROARRAY_SETS = {
    "cln": PaperSet(None, 62, 2000),
    "lym": PaperSet(None, 77, 2647),
    "bcg": PaperSet(None, 168, 2905),
    "lng": PaperSet(None, 181, 12533),
    "brc": PaperSet(None, 118, 22215),
    "bco": PaperSet(None, 104, 22283),
    "cro": PaperSet(None, 127, 22283),
}
# The paper's melanoma data is not public, so its case study is shown on this bundled set.
CASE_STUDY = "breast_cancer"
NAMES = (*LANDSCAPE_SETS, *MICROARRAY_SETS, CASE_STUDY)
# The landscape sets are stored as the paper prepared them, apart from a user's copy.
SUFFIX, SOURCE = "-paper", "paper"
_EXTENSIONS = (".arff", ".csv", ".tsv", ".parquet", ".xlsx")


def locate(name: str, data_dir: Path | None) -> str | None:
    """Return where a set can be read from: a file under `data_dir`, or else its public home."""
    if name == CASE_STUDY:
        return name
    wanted = {name + extension + zipped for extension in _EXTENSIONS for zipped in ("", ".gz")}
    files = sorted(data_dir.rglob(f"{name}.*")) if data_dir else []
    openml_id = (LANDSCAPE_SETS | MICROARRAY_SETS)[name].openml_id
    home = openml_id and f"openml:{openml_id}"
    return next((str(file) for file in files if file.name in wanted), home or None)


def read_set(name: str, source: str) -> Dataset:
    """Read a set as the paper used it, and refuse a table of another shape."""
    if name == CASE_STUDY:
        return Dataset(name, read_source(source).table, "bundled")
    known = (LANDSCAPE_SETS | MICROARRAY_SETS)[name]
    options = ReadOptions(numeric=known.numeric, no_groups=True)
    table = read_source(source, options, ignore=known.drop).table
    if table.values.shape != (known.n_rows, known.n_features):
        raise FslDuckError(
            f"{source} has {table.n_rows} rows and {len(table.names)} features; the paper's {name} "
            f"has {known.n_rows} and {known.n_features}. Put the right file in --data-dir."
        )
    return Dataset(name, table, "openml" if source.startswith("openml:") else "file")
