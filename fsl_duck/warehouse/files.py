"""The files around a warehouse: outputs, staging folders and spools."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse.sandbox import WRITABLE, Connection, sandbox

# What a staging folder may hold. One with anything else is not ours.
_STAGED = ("staged", "copy.duckdb", "lock.duckdb")


def refuse_overwrite(out: Path, warehouse: Path, *inputs: Path) -> None:
    """Refuse an output that is, by any name or link, the warehouse, a part of it, or an input."""
    real = warehouse.resolve()
    parts = [real, Path(f"{real}.wal"), *(spool for spool, _ in _spools(real))]
    for role, paths in (("part of the warehouse", parts), ("an input", inputs)):
        for path in paths:
            if out.resolve() == path.resolve() or (
                out.exists() and path.exists() and out.samefile(path)
            ):
                what = "the warehouse" if path is real else role
                raise FslDuckError(
                    f"{out} is {what}, and writing there would destroy it. Choose another name."
                )


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """Yield a path on the same disk as `out`, in a private folder that is deleted afterwards."""
    out.parent.mkdir(parents=True, exist_ok=True)
    sweep(out.parent)
    with (
        tempfile.TemporaryDirectory(prefix=f"{out.name}.partial-", dir=out.parent) as folder,
        _locking(Path(folder)),
    ):
        yield Path(folder).resolve() / "staged"


@contextmanager
def _locking(folder: Path) -> Iterator[None]:
    """Hold a lock that ends with this process, however it ends."""
    with sandbox() as db:
        db.attach("held", folder / "lock.duckdb", WRITABLE, wait=0)
        yield


def sweep(folder: Path) -> None:
    """Delete the staging folders that killed processes left here."""
    for left in folder.glob("*.partial-" + "?" * 8):
        with suppress(OSError, FslDuckError):
            names = os.listdir(left)
            if names and all(name.startswith(_STAGED) for name in names) and not left.is_symlink():
                with _locking(left):
                    pass
                shutil.rmtree(left)


def copy_access(original: Path, copy: Path) -> None:
    """Give a file or folder the original's mode and, as far as this user may, its owner."""
    wanted, now = original.stat(), copy.stat()
    mode = stat.S_IMODE(wanted.st_mode)
    if copy.is_dir():
        mode |= stat.S_IRWXU | (mode & 0o444) >> 2
    if wanted.st_gid != now.st_gid:
        try:
            os.chown(copy, -1, wanted.st_gid)
        except OSError:
            # The copy has another group, which must not get the rights of the original's.
            mode &= ~stat.S_IRWXG
    copy.chmod(mode)
    if wanted.st_uid != now.st_uid:
        with suppress(OSError):
            os.chown(copy, wanted.st_uid, -1)


class Digests(NamedTuple):
    """The digests that a warehouse holds, cut as in the names of spools."""

    landscapes: set[str]
    datasets: set[str]


def stored_digests(db: Connection) -> Digests:
    return Digests(
        set(db.column("select digest[:24] from landscapes")),
        set(db.column("select digest[:12] from datasets")),
    )


def delete_spools(warehouse: Path, before: Digests, after: Digests) -> None:
    """Delete the scores that wait for a landscape or a dataset that is gone.

    A run that met a lock from its start has a spool but no landscape yet. If that spool does not
    name its dataset either, it may be any removed one's.
    """
    removed = before.datasets - after.datasets
    for spool, (landscape, *dataset) in _spools(warehouse.resolve()):
        is_of_removed = bool(removed) and removed.issuperset(dataset)
        if landscape not in after.landscapes and (landscape in before.landscapes or is_of_removed):
            spool.unlink(missing_ok=True)


def _spools(real: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each file `<warehouse>.spool-<landscape>[-<dataset>]-<run>`, with its digests."""
    prefix = f"{real.name}.spool-"
    for path in real.parent.glob("*.spool-*-*"):
        if path.name.startswith(prefix) and (words := path.name[len(prefix) :].split("-")[:-1]):
            yield path, words
