"""Chunks that wait beside a locked warehouse, a line of JSON each, until a run takes them in."""

import glob
import json
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fsl_duck.enumeration.results import Census, Chunk, Leaders


class Spool:
    """The waiting chunks of one landscape. Each run appends to a file of its own."""

    def __init__(self, warehouse: Path, digest: str, dataset_digest: str) -> None:
        self._warehouse = warehouse
        self._prefix = f"{warehouse.resolve()}.spool-{digest[:24]}-"
        self.path = Path(f"{self._prefix}{dataset_digest[:12]}-{uuid.uuid4().hex[:8]}")

    def append(self, chunks: Iterable[Chunk]) -> None:
        if lines := [_line(chunk) for chunk in chunks]:
            with open(self.path, "a", encoding="utf-8", opener=self._as_the_warehouse) as file:
                file.writelines(lines)
                file.flush()
                os.fsync(file.fileno())

    def _as_the_warehouse(self, path: str, flags: int) -> int:
        mode = self._warehouse.stat().st_mode & 0o666 if self._warehouse.exists() else 0o666
        return os.open(path, flags, mode)

    def files(self) -> list[Path]:
        return [Path(name) for name in glob.glob(glob.escape(self._prefix) + "*")]


def _line(chunk: Chunk) -> str:
    ranks, *rest = chunk
    return json.dumps([ranks.start, *rest, ranks.stop], default=np.ndarray.tolist) + "\n"


def read_chunks(files: Iterable[Path]) -> list[Chunk]:
    chunks = []
    for path in files:
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                # A kill can cut the last line short; that chunk is scored again.
                with suppress(ValueError):
                    chunks.append(_chunk(*json.loads(line)))
    return chunks


def _chunk(first: int, fitness: list[float] | None, *rest: Any) -> Chunk:
    # A line of format 1 ends with the libraries.
    origin = rest[:5]
    leaders, census, stop = rest[5:] or (None, None, first + len(fitness or ()))
    chunk = Chunk(
        range(first, stop), None if fitness is None else np.array(fitness, dtype=float), *origin
    )
    return chunk._replace(
        leaders=Leaders(*map(np.array, leaders)) if leaders and leaders[0] else None,
        census=Census(*map(np.array, census)) if census else None,
    )
