"""How large a table may be."""

from fsl_duck.errors import FslDuckError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 60_000_000
MAX_BYTES = 1_000_000_000
MAX_LEVELS = 1_000
# Each level is a column of every fold's matrix, so this bounds memory where cells do not.
MAX_ENCODED_CELLS = 250_000_000


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table, or the part of it read so far, that is past a limit."""
    for count, limit, unit in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise FslDuckError(
                f"The table has more than {limit:,} {unit}, which is the limit. "
                "Save a sample of its rows, or fewer columns, and load that."
            )


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise FslDuckError(
            f"The file holds more than {MAX_BYTES:,} bytes, which is the limit. "
            "Save a sample of its rows, or fewer columns, and load that."
        )


def check_encoded(n_rows: int, n_encoded: int, widest: str) -> None:
    """Refuse a table whose one-hot matrix would not fit in memory."""
    if n_rows * n_encoded > MAX_ENCODED_CELLS:
        raise FslDuckError(
            f"With a column for each level the table has {n_rows * n_encoded:,} cells; the limit "
            f"is {MAX_ENCODED_CELLS:,}. {widest!r} has the most levels: leave it out with --drop."
        )
