"""Chunks that wait beside a locked warehouse, a line of JSON each, until a run takes them in."""

import glob
import json
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fsl_duck.warehouse.landscapes import Chunk


class Spool:
    """The waiting chunks of one landscape. Each run appends to a file of its own."""

    def __init__(self, warehouse: Path, digest: str) -> None:
        self._prefix = f"{warehouse.resolve()}.spool-{digest[:24]}-"
        self.path = Path(self._prefix + uuid.uuid4().hex[:8])

    def append(self, chunks: Iterable[Chunk]) -> None:
        lines = [json.dumps(chunk._replace(fitness=chunk.fitness.tolist())) for chunk in chunks]
        if lines:
            with self.path.open("a", encoding="utf-8") as file:
                file.writelines(line + "\n" for line in lines)
                file.flush()
                os.fsync(file.fileno())

    def files(self) -> list[Path]:
        return [Path(name) for name in glob.glob(glob.escape(self._prefix) + "*")]


def read_chunks(files: Iterable[Path]) -> list[Chunk]:
    chunks = []
    for path in files:
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                # A kill can cut the last line short; that chunk is scored again.
                with suppress(ValueError):
                    first_mask, fitness, *origin = json.loads(line)
                    chunks.append(Chunk(first_mask, np.array(fitness, dtype=float), *origin))
    return chunks
