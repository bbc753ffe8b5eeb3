"""Least-squares fits of many subsets on one fold: the kernels' arrays, and which kernel to use."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.gram.design import Design, compressed, repeats_are_exact
from fsl_duck.engines.gram.elimination import NOISE, cell, triangle
from fsl_duck.engines.gram.kernels import LANE_BITS, gather, walk
from fsl_duck.engines.gram.states import tabulate
from fsl_duck.engines.gram.system import (
    ROW_BLOCK,
    VOID,
    Bounds,
    Fits,
    Output,
    Products,
    Rows,
    Workspace,
)
from fsl_duck.metrics.grading import TOLERANCE
from fsl_duck.simd.lanes import WIDTH
from fsl_duck.simd.layout import aligned, padded
from fsl_duck.subsets import NONE, Subsets
from fsl_duck.subsets.batches import NarrowMasks

# A subset with more columns than this is left to scikit-learn, which is then as quick.
MOST_COLUMNS = 400
# Predictions are made in blocks that stay in the cache.
_BLOCK_CELLS = 2**17
_MOST_STATE_CELLS = 2**24
# The products of this many columns take 50 MB a fold.
_MOST_TABULATED = 2500


class Targets(NamedTuple):
    """What is fitted. The fields are those of `Products`, `Rows` and `Bounds`."""

    edges: np.ndarray
    corners: np.ndarray
    intercepts: np.ndarray
    shrinkage: float = 0.0
    base_error: float = 0.0
    tests_on_train: bool = False


class Cutoff(NamedTuple):
    """The singular values that the estimator discards: those below `tolerance`, or that share."""

    tolerance: float
    is_relative: bool
    # The squared error of its predictions, for each unit of its squared condition number.
    error: float = 0.0


class _Plan(NamedTuple):
    """A kernel with its subsets, the arrays that say where their columns are, and its workspace."""

    kernel: Callable[..., None]
    subsets: np.ndarray
    layout: tuple[np.ndarray, ...]
    workspace: Workspace
    skipped: np.ndarray | None = None


class Solver:
    """Fits subsets. `test_shares` weigh the design's test rows, and `n_rows` are predicted."""

    def __init__(
        self,
        design: Design,
        targets: Targets,
        test_shares: np.ndarray,
        n_rows: int,
        cutoff: Cutoff | None,
    ) -> None:
        train, test = (
            compressed(design.train),
            compressed(design.test * test_shares[:, None] ** 0.5),
        )
        self._starts, self._n_test, self._n_products = design.starts, len(test), 0
        self.widths, self.lengths = np.diff(design.starts), design.lengths

        varies, leverages = np.isfinite(design.lengths), (test**2).sum(axis=0)
        rounding = np.maximum(leverages, varies)
        relative = cutoff is not None and cutoff.is_relative
        variances = np.where(varies & relative, design.lengths, 0) ** 2
        diagonals = varies, leverages, rounding, design.lengths**-2, variances, design.offsets**2
        split = padded(len(train))
        vectors = aligned((train.shape[1], split + padded(len(test))))
        vectors[:, : len(train)], vectors[:, split : split + len(test)] = train.T, test.T
        test_rows = aligned((train.shape[1], padded(n_rows, ROW_BLOCK)))
        test_rows[:, :n_rows] = design.test[:n_rows].T
        edges, corners = np.ascontiguousarray(targets.edges), np.ascontiguousarray(targets.corners)
        table = np.empty((0, 2))
        self._products = Products(np.column_stack(diagonals), edges, corners, table, vectors, split)
        self._rows = Rows(test_rows, targets.intercepts, targets.shrinkage, n_rows)

        both = np.vstack([train, test])
        exact = cutoff is not None and repeats_are_exact(both, design.starts, rounding.max())
        # An error e moves a mean square m by 2 e sqrt(m) + e^2 <= e^2 (1 + 1 / t) + t m, for any t.
        # On the training rows m is at its least, and the first term vanishes.
        share = 0.0 if targets.tests_on_train else TOLERANCE / 2
        self._bounds = Bounds(
            repeats=NOISE if exact else -1.0,
            base_variance=float(not relative),
            max_skew=0.99 / cutoff.tolerance**2 if cutoff else np.inf,
            skew_error=cutoff.error if cutoff else 0.0,
            base_error=targets.base_error,
            error_weight=1 + 1 / share if share else 1.0,
            square_weight=share,
        )

    def fits(self, subsets: Subsets) -> Iterator[tuple[int, Fits]]:
        """Yield each block's first place and its fits. A block overwrites the one before."""
        n_targets, n_rows = self._rows.intercepts.size, self._rows.n_rows
        block = len(subsets)
        if n_rows:
            block = min(block, max(1, _BLOCK_CELLS // (n_targets * n_rows * WIDTH)) * WIDTH)
        output = Output(
            np.empty((4, block + WIDTH)),
            np.empty(block * n_targets * n_rows + ROW_BLOCK),
            np.empty((block if n_rows else 0, n_targets, n_targets)),
        )
        plan = self._plan_walk(subsets) or self._plan_gather(subsets)
        work = plan.workspace
        for start in range(0, len(subsets), block):
            part = plan.subsets[start : start + block]
            work.states[: cell(len(work.columns), 0)], work.changed[:] = 0, True
            plan.kernel(part, *plan.layout, self._products, self._bounds, self._rows, work, output)
            squares, square_errors, ranks, errors = output.summary[:, : len(part)]
            if plan.skipped is not None:
                skipped = plan.skipped[start : start + block]
                errors[skipped] = square_errors[skipped] = np.inf
            rows = output.rows[: len(part) * n_targets * n_rows].reshape(
                len(part), n_targets, n_rows
            )
            errors = np.sqrt(errors) if n_rows else errors
            yield (
                start,
                Fits(squares, square_errors, ranks, errors, rows, output.explained[: len(part)]),
            )

    def _plan_walk(self, subsets: Subsets) -> _Plan | None:
        """Plan a walk if neighboring masks have much to share, and the states fit in memory."""
        if not isinstance(subsets, NarrowMasks) or len(subsets) < 2 * WIDTH:
            return None
        masks = np.require(subsets.masks, requirements=["C", "W"])
        sample = masks[masks.size // 2 :][:64]
        change = np.sort(sample[1:] ^ sample[:-1])[sample.size // 2]
        if change >= WIDTH and (change >= 2**16 or np.bitwise_count(sample[0]) < 5):
            return None
        n_bits, n_targets = int(masks.max()).bit_length(), self._rows.intercepts.size
        order = np.array([*range(LANE_BITS, n_bits), *range(LANE_BITS), self.widths.size - 1])
        widths = self.widths[order]
        firsts = np.append(0, widths.cumsum()) + n_targets
        sizes = np.append(firsts[-1], firsts[1 : -LANE_BITS - 1]).tolist()
        homes = np.cumsum([cell(size, 0) for size in sizes])
        if homes[-1] > _MOST_STATE_CELLS:
            return None
        work = _workspace(n_targets, int(firsts[-1]), int(homes[-1]))
        shifts = (self._starts[order] - firsts[:-1]).repeat(widths)
        work.columns[n_targets:] = (np.arange(n_targets, firsts[-1]) + shifts)[:, None]
        self._tabulate_if_it_pays(WIDTH * shifts.size**2)
        return _Plan(walk, masks, (firsts, homes), work)

    def _plan_gather(self, subsets: Subsets) -> _Plan:
        members, too_wide = np.require(subsets.members, requirements=["C", "W"]), None
        most = self.widths[-1] + members.shape[1] * self.widths[:-1].max(initial=0)
        if most > 4 * WIDTH:
            sizes = self.widths[-1] + np.append(self.widths[:-1], 0)[members].sum(axis=1)
            too_wide = sizes > MOST_COLUMNS
            members = np.where(too_wide[:, None], NONE, members)
            most = sizes[~too_wide].max(initial=self.widths[-1])
        self._tabulate_if_it_pays(len(members) * most)
        n_targets = self._rows.intercepts.size
        size = n_targets + max(int(most), 1)
        work = _workspace(n_targets, size, 2 * cell(size, 0))
        return _Plan(gather, members, (self._starts,), work, too_wide)

    def _tabulate_if_it_pays(self, n_products: int) -> None:
        """Keep every product of two columns, once more were asked for than there are.

        Few test rows mean many folds, and a wide table for each of them would take too much memory.
        """
        products, n_columns = self._products, len(self._products.vectors)
        self._n_products += n_products
        affordable = n_columns <= min(_MOST_TABULATED, 100 * self._n_test)
        if affordable and not products.table.size and self._n_products > triangle(n_columns):
            table = np.empty((triangle(n_columns), 2))
            tabulate(products.vectors, products.train_length, table)
            self._products = products._replace(table=table)


def _workspace(n_targets: int, n_positions: int, n_cells: int) -> Workspace:
    # Only the first state need start as zeros, and the others are most of the memory.
    states = np.empty(n_cells + WIDTH)
    return Workspace(
        states=states[-states.ctypes.data // states.itemsize % WIDTH :],
        columns=np.full((n_positions, WIDTH), VOID),
        changed=np.empty(n_positions, np.int64),
        sums=aligned(2 * n_positions * WIDTH),
        multipliers=aligned(triangle(n_positions) * WIDTH),
        path=np.empty(n_positions, np.int64),
        coefficients=aligned(n_targets * n_positions * WIDTH),
        subsets=np.empty(WIDTH, np.int64),
    )
