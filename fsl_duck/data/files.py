"""Opening a file, and choosing its reader by its extension."""

import gzip
import re
import zlib
from pathlib import Path

import chardet

from fsl_duck.data.arff_file import read_arff
from fsl_duck.data.delimited import read_delimited
from fsl_duck.data.frames import read_parquet
from fsl_duck.data.geo import BEGIN, read_series_matrix
from fsl_duck.data.limits import MAX_BYTES, check_bytes
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import RawTable
from fsl_duck.data.statistical import READERS, read_statistical
from fsl_duck.data.workbook import read_workbook
from fsl_duck.errors import FslDuckError

# A table has too few letters to tell one code page from another, so only the usual one competes.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# No Western word is accented letters alone, but Cyrillic or Greek read as Windows-1252 is.
GARBLED = re.compile(r"\b[À-ÿ]{3,}\b")
FOREIGN = {".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".xml", ".html", ".pdf", ".zip", ".bz2"}
FOREIGN |= {".xz", ".zst", ".tar", ".pkl", ".npy", ".npz", ".mat", ".rds", ".rdata", ".feather"}
FOREIGN |= {".h5", ".duckdb", ".sqlite"}
LAYOUT_OPTIONS = ("separator", "encoding", "sheet", "header", "skip_rows", "transpose")
ALL_BUT_ENCODING = tuple(field for field in LAYOUT_OPTIONS if field != "encoding")


def unzipped_name(path: Path) -> Path:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


def read_file(path: Path, options: ReadOptions) -> RawTable:
    suffix = unzipped_name(path).suffix.lower()
    if suffix in FOREIGN:
        raise FslDuckError(
            f"{suffix} files cannot be read. Save the table as CSV, xlsx, Parquet or ARFF."
        )
    if suffix in (".parquet", ".pq"):
        refuse_layout_options(options, "a Parquet file")
        return read_parquet(path)
    content = _content(path)
    if suffix in (".xlsx", ".xlsm", ".xls"):
        refuse_layout_options(options, "a workbook", ("separator", "encoding"))
        return read_workbook(content, suffix, options)
    if suffix in READERS:
        refuse_layout_options(options, f"a {suffix} file", ALL_BUT_ENCODING)
        return read_statistical(content, suffix, options.encoding)

    text, notes = _decoded(content, options.encoding)
    del content
    if suffix == ".arff":
        refuse_layout_options(options, "an ARFF file", ALL_BUT_ENCODING)
        raw = read_arff(text)
    elif f"\n{BEGIN}" in text:
        refuse_layout_options(options, "a GEO series matrix", ALL_BUT_ENCODING)
        raw = read_series_matrix(text, options)
    else:
        refuse_layout_options(options, "a text file", ("sheet",))
        raw = read_delimited(text, suffix, options)
    raw.notes[:0] = notes
    return raw


def refuse_layout_options(
    options: ReadOptions, source: str, fields: tuple[str, ...] = LAYOUT_OPTIONS
) -> None:
    """Refuse an option that would otherwise be ignored."""
    defaults = ReadOptions()
    for field in fields:
        if getattr(options, field) != getattr(defaults, field):
            negated = "no-" if getattr(options, field) is False else ""
            option = f"--{negated}{field.replace('_', '-')}"
            raise FslDuckError(f"{option} does not apply to {source}. Leave it out.")


def _content(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FslDuckError(
            f"{path} cannot be read ({error}). Check its permissions and that it is whole."
        ) from error
    check_bytes(len(content))
    if not content or content.isspace():
        raise FslDuckError(f"{path} is empty. Save or download it again.")
    return content


def _decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    notes = []
    if encoding is None:
        encoding = chardet.detect(
            content, include_encodings=ENCODINGS, max_bytes=len(content), no_match_encoding=None
        )["encoding"]
        is_western = encoding == "Windows-1252" and not content.isascii()
        if encoding is None or (is_western and GARBLED.search(content.decode("latin-1"))):
            raise FslDuckError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
                "encoding with --encoding, such as cp1251 (Cyrillic), cp1253 (Greek) or shift_jis."
            )
        if is_western:
            notes.append("The text is read as Windows-1252; if letters look wrong, use --encoding.")
    try:
        text = content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise FslDuckError(f"The text cannot be decoded ({error}). Check --encoding.") from error
    if "\0" in text:
        raise FslDuckError("The file is not text. Check its extension and --encoding.")
    # Joined files have a byte-order mark at each seam; DOS programs end a file with Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a"), notes
