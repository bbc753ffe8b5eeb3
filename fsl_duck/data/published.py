"""Datasets that scikit-learn bundles or fetches from OpenML."""

import re
from http.client import HTTPException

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
    raw.target = "target"
    return raw


def read_openml(identifier: str) -> tuple[str, RawTable]:
    """Return the name and the columns of an OpenML dataset, which scikit-learn caches."""
    from sklearn.datasets import fetch_openml

    if not re.fullmatch(r"[0-9]+", identifier):
        raise FslDuckError(f"An OpenML id is a number, as in openml:61; got {identifier!r}.")
    try:
        fetched = fetch_openml(data_id=int(identifier), as_frame=True, n_retries=1)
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

    raw = from_frame(fetched.frame)
    if fetched.target_names:
        raw.target, *others = fetched.target_names
        raw.set_aside = tuple(others)
    return fetched.details["name"], raw
