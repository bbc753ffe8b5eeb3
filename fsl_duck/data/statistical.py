"""The data files of SPSS, Stata and SAS."""

import io

import pandas as pd

from fsl_duck.data.frames import from_frame
from fsl_duck.data.limits import check_size
from fsl_duck.data.raw import RawTable
from fsl_duck.errors import FslDuckError

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(content: bytes, suffix: str, encoding: str | None) -> RawTable:
    """Read value labels as levels, and the file's own missing codes as missing cells."""
    import pyreadstat

    read = getattr(pyreadstat, READERS[suffix])
    try:
        _, about = read(io.BytesIO(content), encoding=encoding, metadataonly=True)
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise FslDuckError(
            f"This is not a readable {suffix} file ({error}). Save it again, or give --encoding "
            "if its letters are the trouble."
        ) from error
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels)
    return from_frame(frame)


def _labelled(codes: pd.Series, labels: dict[float | str, str]) -> pd.Series:
    """Replace codes by labels. With some unlabelled, as in 99 for `refused`, the cells decide."""
    has_label = codes.isin(labels.keys())
    if not has_label.any():
        return codes
    if (has_label | codes.isna() | codes.eq("")).all():
        return codes.map(labels).astype("category")
    # Whole codes become integers, so that as levels they have no decimals.
    return codes.convert_dtypes().astype(object).mask(has_label, codes.map(labels))
