"""Analysis beside GraphFLA, in wall seconds on all cores. Each side runs in a new process."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import Row, peak_mb, race, timed

# Noise that gives about a thousand optima at 18 features.
_NOISE = 0.0083


def landscape(n: int, kind: str) -> pd.DataFrame:
    """Return additive and pairwise effects plus noise, as they are or `rounded`, or `random`."""
    rng = np.random.default_rng(0)
    fitness = np.full(1, 0.5)
    for bit in range(n):
        gain = np.full(1, rng.normal(0, 0.01))
        for pairwise in rng.normal(0, 0.004, bit):
            gain = np.concatenate([gain, gain + pairwise])
        fitness = np.concatenate([fitness, fitness + gain])
    fitness = rng.random(2**n) if kind == "random" else fitness + rng.normal(0, _NOISE, 2**n)
    rounded = fitness.round(3 if kind == "rounded" else 9)
    return pd.DataFrame({"mask": np.arange(2**n), "fitness": rounded})[1:]


def _store(path: Path, n: int, kind: str) -> None:
    from fsl_duck import Warehouse

    for name, scores in (("warm", landscape(4, kind)), ("timed", landscape(n, kind))):
        Warehouse(path).import_scores(scores, name, "m")


def _ours(path: Path) -> tuple[float, int, int]:
    from fsl_duck import Warehouse

    warehouse = Warehouse(path)
    warehouse.analyze("warm")
    seconds = timed(lambda: warehouse.analyze("timed"), time.perf_counter)
    return seconds, peak_mb(), warehouse.analyze("timed")["n_local_optima"].item()


def _graphfla(n: int) -> tuple[float, int]:
    from graphfla import analysis
    from graphfla.landscape import BooleanLandscape

    scores = landscape(n, "tie-free")
    bits = pd.DataFrame(scores[["mask"]].to_numpy() >> np.arange(n) & 1).add_prefix("f")

    def work() -> None:
        built = BooleanLandscape().build_from_data(
            bits, scores["fitness"].to_numpy(), verbose=False
        )
        built.basins  # noqa: B018
        analysis.fdc(built, method="pearson")
        analysis.neighbor_fitness_correlation(built)
        analysis.neutrality(built, threshold=0)
        built.get_lon(mlon=False, min_edge_freq=0, verbose=False)

    with warnings.catch_warnings(action="ignore"):
        return timed(work, time.perf_counter), peak_mb()


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def analyze(n: int, kind: str) -> tuple[float, int, int]:
    with tempfile.TemporaryDirectory() as folder:
        _apart(_store, Path(folder) / "w.duckdb", n, kind)
        return _apart(_ours, Path(folder) / "w.duckdb")


def rows() -> Iterator[Row]:
    theirs, their_peak = _apart(_graphfla, 18)
    small = {}
    for kind in ("tie-free", "rounded", "random"):
        small[kind], peak, n_optima = analyze(18, kind)
        note = f"{n_optima:,} optima; {peak} MB against {their_peak} MB"
        target = "none" if kind == "random" else "5, in less memory"
        yield race(f"analyze 2^18, {kind}", "GraphFLA, tie-free", small[kind], theirs, target, note)
    for n, kind, target in (
        (22, "tie-free", "25 times, 4 GB"),
        (22, "rounded", "25 times, 4 GB"),
        (24, "rounded", "8 GB"),
    ):
        seconds, peak, n_optima = analyze(n, kind)
        note = f"{seconds / small[kind]:.1f} times as long; {n_optima:,} optima; {peak} MB"
        yield race(
            f"analyze 2^{n}, {kind}", "ourselves at 2^18", seconds, small[kind], target, note
        )
