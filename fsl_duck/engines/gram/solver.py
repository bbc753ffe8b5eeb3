"""Least-squares fits of many subsets on one fold: the kernels' arrays, and which kernel to use."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsl_duck.engines.gram.design import Design, compressed, repeats_are_exact
from fsl_duck.engines.gram.elimination import cell, triangle
from fsl_duck.engines.gram.kernels import (
    LANE_BITS,
    ROW_BLOCK,
    Fits,
    System,
    Workspace,
    gather,
    walk,
)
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
    """What is fitted: `edges[column, target, 2]` and `corners[target, 3]`, as `System` has them."""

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


class Solver:
    """Fits subsets of a design. `test_shares` weigh its test rows, of which `n_rows` are predicted."""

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
        self._n_rows, self._n_test, self._n_products = n_rows, len(test), 0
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
        self._system = System(
            starts=design.starts,
            diagonals=np.column_stack(diagonals),
            edges=np.ascontiguousarray(targets.edges),
            corners=np.ascontiguousarray(targets.corners),
            products=np.empty((0, 2)),
            vectors=vectors,
            train_length=split,
            exact_repeats=cutoff is not None
            and repeats_are_exact(np.vstack([train, test]), design.starts, rounding.max()),
            base_variance=float(not relative),
            max_skew=0.99 / cutoff.tolerance**2 if cutoff else np.inf,
            skew_error=cutoff.error if cutoff else 0.0,
            base_error=targets.base_error,
            tests_on_train=targets.tests_on_train,
            test_rows=test_rows,
            intercepts=targets.intercepts,
            shrinkage=targets.shrinkage,
        )

    def fits(self, subsets: Subsets) -> Iterator[tuple[slice, Fits]]:
        """Yield the fits of consecutive blocks of subsets. A block overwrites the one before."""
        n_targets, n_rows = len(self._system.corners), self._n_rows
        block = len(subsets)
        if n_rows:
            block = min(block, max(1, _BLOCK_CELLS // (n_targets * n_rows * WIDTH)) * WIDTH)
        squares, square_errors, errors, ranks = np.empty((4, block + WIDTH))
        rows = np.empty(block * n_targets * n_rows + ROW_BLOCK)
        explained = np.empty((block if n_rows else 0, n_targets, n_targets))
        fits = Fits(squares, square_errors, errors, ranks, n_rows, rows, explained)

        layout = self._layout_of_walk(subsets)
        if layout is None:
            members, too_wide, work = self._layout_of_gather(subsets)
        for start in range(0, len(subsets), max(block, 1)):
            places = slice(start, min(start + block, len(subsets)))
            n = places.stop - start
            if layout is None:
                gather(self._system, members[places], work, fits)
                errors[:n][too_wide[places]] = square_errors[:n][too_wide[places]] = np.inf
            else:
                walk(self._system, layout[0][places], *layout[1:], fits)
            values = rows[: n * n_targets * n_rows].reshape(n, n_targets, n_rows)
            summary = squares[:n], square_errors[:n], errors[:n], ranks[:n]
            yield places, Fits(*summary, n_rows, values, explained[:n])

    def _layout_of_walk(
        self, subsets: Subsets
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Workspace] | None:
        """Return the masks, bounds, homes and workspace of a walk, if neighbors have much to share."""
        if not isinstance(subsets, NarrowMasks) or len(subsets) < 2 * WIDTH:
            return None
        masks, starts = np.require(subsets.masks, requirements="CW"), self._system.starts
        sample = masks[masks.size // 2 :][:64]
        changes = np.sort(sample[1:] ^ sample[:-1])[sample.size // 2]
        if changes >= WIDTH and (changes >= 2**16 or np.bitwise_count(sample[0]) < 5):
            return None
        n_bits, n_targets = int(masks.max()).bit_length(), len(self._system.corners)
        order = [*range(LANE_BITS, n_bits), *range(LANE_BITS), self.widths.size - 1]
        bounds = np.cumsum([n_targets, *self.widths[order]])
        homes = np.cumsum(cell(bounds[1 : -LANE_BITS - 1], 0))
        homes = cell(bounds[-1], 0) + np.append(0, homes)
        if homes[-1] > _MOST_STATE_CELLS:
            return None
        work = _workspace(n_targets, bounds[-1], homes[-1])
        columns = np.concatenate([np.arange(starts[each], starts[each + 1]) for each in order])
        work.columns[n_targets:] = columns[:, None]
        self._tabulate_if_it_pays(WIDTH * columns.size**2)
        return masks, bounds, homes, work

    def _layout_of_gather(self, subsets: Subsets) -> tuple[np.ndarray, np.ndarray, Workspace]:
        """Return the members of the subsets, which of them are too wide to fit, and a workspace."""
        members, too_wide = (
            np.require(subsets.members, requirements="CW"),
            np.zeros(len(subsets), bool),
        )
        most = self.widths[-1] + members.shape[1] * self.widths[:-1].max(initial=0)
        if most > 4 * WIDTH:
            sizes = self.widths[-1] + np.append(self.widths[:-1], 0)[members].sum(axis=1)
            too_wide = sizes > MOST_COLUMNS
            members = np.where(too_wide[:, None], NONE, members)
            most = sizes[~too_wide].max(initial=self.widths[-1])
        self._tabulate_if_it_pays(len(members) * most)
        n_targets = len(self._system.corners)
        size = n_targets + max(most, 1)
        return members, too_wide, _workspace(n_targets, size, 2 * cell(size, 0))

    def _tabulate_if_it_pays(self, n_products: int) -> None:
        """Keep every product of two columns, once more were asked for than there are.

        Few test rows mean many folds, and a wide table for each of them would take too much memory.
        """
        system, n_columns = self._system, len(self._system.vectors)
        self._n_products += n_products
        affordable = n_columns <= min(_MOST_TABULATED, 100 * self._n_test)
        if affordable and not system.products.size and self._n_products > triangle(n_columns):
            lower = np.tri(n_columns, dtype=bool)
            halves = np.split(system.vectors, [system.train_length], axis=1)
            products = np.column_stack([(half @ half.T)[lower] for half in halves])
            self._system = system._replace(products=products)


def _workspace(n_targets: int, n_positions: int, n_cells: int) -> Workspace:
    return Workspace(
        states=aligned(int(n_cells)),
        columns=np.zeros((n_positions, WIDTH), np.int64),
        changed=np.zeros(n_positions, bool),
        sums=aligned(int(2 * n_positions * WIDTH)),
        multipliers=aligned(int(triangle(n_positions) * WIDTH)),
        path=np.zeros(n_positions, np.int64),
        coefficients=aligned(int(n_targets * n_positions * WIDTH)),
        subsets=np.zeros(WIDTH, np.int64),
    )
