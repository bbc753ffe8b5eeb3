"""Datasets that scikit-learn bundles or fetches from OpenML."""

import gzip
import re
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlparse

from fsl_duck.data.arff_file import read_arff
from fsl_duck.data.frames import from_frame
from fsl_duck.data.raw import RawTable
from fsl_duck.errors import FslDuckError

BUNDLED = {
    "wine": "classification",
    "iris": "classification",
    "breast_cancer": "classification",
    "digits": "classification",
    "diabetes": "regression",
}


def read_bundled(name: str) -> RawTable:
    """Return a set as its scikit-learn loader does, with the same class numbers."""
    from sklearn import datasets

    raw = from_frame(getattr(datasets, f"load_{name}")(as_frame=True).frame)
    raw.target, raw.task = "target", BUNDLED[name]
    return raw


def read_openml(identifier: str) -> tuple[str, RawTable]:
    """Return the name and the columns of an OpenML dataset, with OpenML's roles for them."""
    from sklearn.datasets import fetch_openml, get_data_home

    if not re.fullmatch(r"[0-9]+", identifier):
        raise FslDuckError(f"An OpenML id is a number, as in openml:61; got {identifier!r}.")
    try:
        # This downloads, checks and caches the file. Its own parsers refuse some of OpenML's sets
        # and leave out row ids and ignored columns, so they get one row and we read the file.
        one_row = {"nrows": 1, "dtype": str}
        fetched = fetch_openml(data_id=int(identifier), n_retries=1, read_csv_kwargs=one_row)
    except (OSError, HTTPException) as error:
        raise FslDuckError(
            f"OpenML could not be reached for dataset {identifier} ({error}). Check the "
            "connection, or download the ARFF file elsewhere and give its path."
        ) from error
    except ValueError as error:
        raise FslDuckError(
            f"OpenML dataset {identifier} could not be read ({error}). Check the id, or "
            "download the ARFF file and give its path."
        ) from error

    address = urlparse(fetched.details["url"]).path.lstrip("/")
    cached = Path(get_data_home(), "openml", "openml.org", f"{address}.gz")
    raw = read_arff(gzip.decompress(cached.read_bytes()).decode())
    raw.target = next(iter(fetched.target_names), None)
    kept = {*fetched.feature_names, raw.target}
    raw.set_aside = tuple(column.name for column in raw.columns if column.name not in kept)
    return fetched.details["name"], raw
