"""Room for the fits of one fold, and each subset's gamma."""

import threading
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.blocks import Blocks, choose, write_row
from fsl_duck.engines.lattice import selects
from fsl_duck.engines.svc.kernel import SPARE, Cache, Room
from fsl_duck.engines.svc.machine import Build, Fits, Workspace, fit_each
from fsl_duck.engines.svc.solver import SHRINK_PERIOD, Dual
from fsl_duck.engines.svc.voting import BLOCK, Machine
from fsl_duck.simd.compiling import kernel
from fsl_duck.simd.layout import aligned, padded

CACHE_CELLS = 2**26

# From this many columns a block on, summing a variance cell by cell takes a good part of a fit.
_WIDE = 4

# A pool can be large, so the folds that a thread works on share one, while any has a fitter.
_POOLS: WeakValueDictionary[int, np.ndarray] = WeakValueDictionary()


class Fitter:
    """Fits subsets of one fold in turn, on this thread. `work.machine` holds the latest fit."""

    def __init__(self, estimator: Any, work: Workspace) -> None:
        self.pool = _POOLS.get(threading.get_ident(), work.cache.pool)
        if self.pool.size < work.cache.size:
            self.pool = _POOLS[threading.get_ident()] = aligned(work.cache.size, np.float32)
        self.work = work._replace(cache=work.cache._replace(pool=self.pool))
        self.gamma = estimator.gamma

    def fit_each(self, blocks: Blocks, masks: np.ndarray, ranks: bool, exactly: bool) -> Fits:
        """Fit subsets and predict the test rows, with decision values if the score `ranks` them.

        Fits that are not done, and values that are too rough, may be asked for again `exactly`.
        """
        n_classes, n_rows = self.work.sizes.size, blocks.test.shape[1]
        n_outputs = (1 if n_classes == 2 else n_classes) * ranks
        fits = Fits(
            np.zeros(masks.size, bool),
            np.zeros((masks.size, n_rows), np.int64),
            np.zeros((masks.size, n_outputs, n_rows)),
            np.zeros(masks.size),
        )
        with np.errstate(all="ignore"):
            gammas, errors = self._gammas(blocks, masks, exactly)
        fit_each(self.work, blocks, masks, gammas, errors, ranks and exactly, fits)
        return fits

    def _gammas(
        self, blocks: Blocks, masks: np.ndarray, exactly: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each subset's gamma, and how far off it may be as a share of scikit-learn's."""
        chosen = selects(masks[:, None], blocks.bits).astype(np.float64)
        widths, errors = chosen @ blocks.widths, np.zeros(masks.size)
        if self.gamma != "scale":
            return 1 / widths if self.gamma == "auto" else errors + self.gamma, errors
        train, n_cells = blocks.train, widths * blocks.train.shape[1]
        variances, counted = np.zeros(masks.size), np.zeros(masks.size, bool)
        if not exactly and blocks.widths.max() >= _WIDE:
            # The variance of zeros and ones follows from their counts, but for NumPy's rounding:
            # it adds in pairs, within pieces of at least 8,192 cells.
            has_others = (blocks.widths == 1) & ((train != 0) & (train != 1)).any(axis=1)
            counted = (chosen @ has_others == 0) & (widths >= _WIDE * chosen.sum(axis=1))
            ones = chosen @ np.count_nonzero(train, axis=1)
            variances = ones * (n_cells - ones) / n_cells**2
            errors[counted] = (n_cells[counted] / 8192 + 128) * 2.0**-53
        for subset in np.flatnonzero(~counted):
            cells = np.zeros((train.shape[1], int(widths[subset])))
            _write_rows(blocks, masks[subset], self.work.chosen, cells)
            variances[subset] = _variance(cells.reshape(-1))
        return np.where(variances != 0, 1 / (widths * variances), 1.0), errors


@kernel
def _write_rows(blocks: Blocks, mask: int, chosen: np.ndarray, cells: np.ndarray) -> None:
    n_blocks, _ = choose(blocks, mask, chosen)
    for row in range(len(cells)):
        write_row(blocks.train, blocks.widths, chosen[:n_blocks], row, cells[row])


def _variance(values: np.ndarray) -> float:
    """Return `values.var()` by the same sums, without its overhead. It overwrites them."""
    values -= float(np.add.reduce(values)) / values.size
    values *= values
    return float(np.add.reduce(values)) / values.size


def _to_whole_lanes(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.arange(padded(rows.size)), mode="clip")


def workspace_of(estimator: Any, fold: Fold, n_blocks: int, build: Build) -> Workspace:
    classes, sizes = np.unique(fold.y_train, return_counts=True)
    members = [np.flatnonzero(fold.y_train == label) for label in classes]
    costs = np.full(sizes.size, float(estimator.C))
    if estimator.class_weight is not None:
        costs *= compute_class_weight("balanced", classes=classes, y=fold.y_train)
    widths = np.array([padded(size) for size in sizes])
    n_rows, n_classes = int(widths.sum()), sizes.size
    n_tests, n_columns = padded(fold.y_test.size), fold.x_test.shape[1]
    longest = int(np.sort(widths)[-2:].sum())
    pairs = np.zeros((n_classes, n_classes), dtype=np.int64)
    n_pairs = n_classes * (n_classes - 1) // 2
    pairs[np.triu_indices(n_classes, 1)] = np.arange(n_pairs)
    return Workspace(
        starts=np.append(0, widths.cumsum()),
        sizes=sizes,
        costs=costs,
        tolerance=float(estimator.tol),
        build=build,
        chosen=np.zeros(n_blocks, dtype=np.int64),
        cache=Cache(
            pool=np.empty(0, dtype=np.float32),
            size=min(n_rows**2, CACHE_CELLS) + 4 * longest,
            reserved=2 * longest,
            found=np.zeros((n_classes, n_rows), dtype=np.int32),
            free=np.zeros(2, dtype=np.int64),
        ),
        room=Room(
            line=aligned(max(n_rows, BLOCK) + SPARE),
            factors=np.zeros(n_blocks),
            offsets=np.zeros(n_blocks, dtype=np.int64),
            cells=np.zeros((2, n_columns)),
            needs_gamma=np.zeros(1, dtype=np.uint8),
        ),
        by_row=np.zeros(n_rows * n_blocks),
        train_order=np.concatenate([_to_whole_lanes(rows) for rows in members]),
        test_order=_to_whole_lanes(np.arange(fold.y_test.size)),
        train_lanes=aligned((n_blocks + 1) * n_rows + SPARE),
        test_lanes=aligned((n_blocks + 1) * n_tests + SPARE),
        dual=Dual(
            place=np.zeros(longest, dtype=np.int64),
            weight=aligned(longest),
            residual=aligned(longest),
            no_rise=aligned(longest),
            no_fall=aligned(longest),
            capped=aligned(longest),
            pending=np.zeros(2 * (2 * SHRINK_PERIOD + 1)),
        ),
        machine=Machine(
            pairs=pairs + pairs.T,
            weights=np.zeros((n_rows, n_classes)),
            intercepts=np.zeros(n_pairs),
            masses=np.zeros(n_pairs),
            supports=np.zeros(n_rows, dtype=np.int64),
            support_starts=np.zeros(n_classes + 1, dtype=np.int64),
            decisions=aligned((n_pairs, BLOCK)),
            doubts=np.zeros(BLOCK, dtype=np.int64),
            votes=np.zeros((n_classes, BLOCK), dtype=np.int32),
        ),
    )
