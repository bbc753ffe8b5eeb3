"""A landscape's scores, and the ledger of the ranks that have been scored."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.enumeration.results import Chunk, Keep, Leaders
from fsl_duck.errors import FslDuckError
from fsl_duck.subsets import NONE
from fsl_duck.subsets.batches import NarrowMasks
from fsl_duck.subsets.spaces import masks_of
from fsl_duck.warehouse.bounded import MAX_MASK_FEATURES, add_censuses, n_counted
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape, damaged
from fsl_duck.warehouse.schema import scripts

_ROWS_AT_ONCE = 2**21


class StoredScores(NamedTuple):
    ranks: np.ndarray
    fitness: np.ndarray

    def within(self, ranges: Iterable[range]) -> "StoredScores":
        spans = sorted(ranges, key=lambda ranks: ranks.start)
        ends = np.array([end for ranks in spans for end in (ranks.start, ranks.stop)], np.int64)
        inside = ends.searchsorted(self.ranks, "right") % 2 == 1
        return StoredScores(self.ranks[inside], self.fitness[inside])


def scores_of(chunks: Iterable[Chunk]) -> StoredScores:
    """Join the chunks that have every fitness."""
    parts = [
        (np.arange(chunk.ranks.start, chunk.ranks.stop), chunk.fitness)
        for chunk in chunks
        if chunk.fitness is not None
    ]
    return StoredScores(*map(np.concatenate, zip((np.arange(0), np.empty(0)), *parts, strict=True)))


def differ(fitness: Any, other: Any, unit: float) -> Any:
    """Compare scores. Sums that differ in their last bits can be rounded one step apart."""
    return abs(fitness - other) > 1.5e-9 * unit


def gaps(wanted: range, done: Iterable[range]) -> list[range]:
    """Return the parts of a range that the others leave uncovered."""
    missing, start = [], wanted.start
    for covered in sorted(done, key=lambda ranks: ranks.start):
        missing.append(range(start, min(covered.start, wanted.stop)))
        start = max(start, covered.stop)
    return [ranks for ranks in (*missing, range(start, wanted.stop)) if ranks]


def stored_ranges(
    db: Connection, landscape: Landscape, unless_in: str | None = None
) -> list[range]:
    """Return the scored ranges, or only those that we scored in other environments than one."""
    query = """
        select first_mask, last_mask + 1 from chunks
        where landscape_id = $1 and ($2 is null or environment <> $2 and engine <> 'import')
    """
    return [range(*ends) for ends in db.rows(query, landscape.landscape_id, unless_in)]


def missing_ranges(db: Connection, landscape: Landscape) -> list[range]:
    return gaps(landscape.space.ranks, stored_ranges(db, landscape))


def total(db: Connection, landscape: Landscape, column: str) -> float:
    """Sum a column of the ledger."""
    query = f"select coalesce(sum({column}), 0) from chunks where landscape_id = ?"
    return db.value(query, landscape.landscape_id)


def count_environments(db: Connection, landscape: Landscape) -> int:
    query = "select count(distinct environment) from chunks where landscape_id = ?"
    return db.value(query, landscape.landscape_id)


def store_chunks(db: Connection, landscape: Landscape, chunks: Iterable[Chunk]) -> None:
    """Insert what the ledger lacks, and record it there, in the open transaction."""
    pieces = _new_pieces(landscape, chunks, missing_ranges(db, landscape))
    if not pieces:
        return
    entries = [
        (piece.ranks[0], piece.ranks[-1], *(getattr(piece, name) for name in _ORIGIN))
        for piece in pieces
    ]
    ledger = pd.DataFrame(entries, columns=["first_mask", "last_mask", *_ORIGIN])
    db.insert("chunks", ledger, landscape_id=landscape.landscape_id)
    _insert_scores(db, landscape, *scores_of(pieces))
    if censuses := [piece.census for piece in pieces if piece.census is not None]:
        add_censuses(db, landscape, censuses)
    if parts := [piece.leaders for piece in pieces if piece.leaders is not None]:
        store_leaders(db, landscape, parts)


_ORIGIN = ("engine", "n_unconverged", "seconds", "environment", "libraries")


def _new_pieces(landscape: Landscape, chunks: Iterable[Chunk], missing: list[range]) -> list[Chunk]:
    """Cut chunks down to the missing ranks. A census cannot be cut, so it counts whole or not."""
    pieces = []
    for chunk in sorted(chunks, key=lambda chunk: chunk.ranks.start):
        if chunk.fitness is not None and not np.isfinite(chunk.fitness).all():
            raise FslDuckError(f"A score of {landscape.title} is not a finite number.")
        first, stop = chunk.ranks.start, chunk.ranks.stop
        for ranks in filter(None, [range(max(g.start, first), min(g.stop, stop)) for g in missing]):
            if ranks == chunk.ranks:
                pieces.append(chunk)
            elif chunk.fitness is not None:
                share = len(ranks) / len(chunk.ranks)
                pieces.append(
                    chunk._replace(
                        ranks=ranks,
                        fitness=chunk.fitness[ranks.start - first : ranks.stop - first],
                        n_unconverged=round(chunk.n_unconverged * share),
                        seconds=chunk.seconds * share,
                        leaders=chunk.leaders and _inside(chunk.leaders, ranks),
                    )
                )
            else:
                continue
            missing = [rest for gap in missing for rest in gaps(gap, [ranks])]
    return pieces


def _inside(leaders: Leaders, ranks: range) -> Leaders:
    return leaders.take((leaders.ranks >= ranks.start) & (leaders.ranks < ranks.stop))


def _insert_scores(
    db: Connection, landscape: Landscape, ranks: np.ndarray, fitness: np.ndarray
) -> None:
    if landscape.max_features is None:
        rows = pd.DataFrame({"mask": ranks, "fitness": fitness}, copy=False)
        return db.insert("fitness", rows, landscape_id=landscape.landscape_id)
    for start in range(0, ranks.size, _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = pd.DataFrame({"rank": ranks[part], "fitness": fitness[part]}, copy=False)
        subsets = landscape.space.subsets(ranks[part])
        if landscape.n_features <= MAX_MASK_FEATURES:
            masks = subsets.masks if isinstance(subsets, NarrowMasks) else masks_of(subsets.members)
            db.insert(
                "bounded_fitness", rows.assign(mask=masks), landscape_id=landscape.landscape_id
            )
        else:
            bits = f"list_filter({{}}, lambda i: i <> {NONE}) as bits"
            _insert_lists(db, "bounded_fitness", landscape, rows, subsets.members, bits)
    return None


def _insert_lists(
    db: Connection,
    table: str,
    landscape: Landscape,
    rows: pd.DataFrame,
    matrix: np.ndarray,
    as_: str,
) -> None:
    """Insert rows with a list each. DuckDB joins columns far sooner than it reads arrays."""
    items = pd.DataFrame(matrix).add_prefix("item")
    listed = as_.format(f"[{', '.join(items)}]")
    with db.incoming(pd.concat([rows, items], axis=1)):
        query = f"select {', '.join(rows)}, {listed}, ? as landscape_id from incoming"
        db.rows(f"insert into {table} by name {query}", landscape.landscape_id)


def store_leaders(db: Connection, landscape: Landscape, parts: Sequence[Leaders]) -> None:
    """Add fold scores and drop those that they outrank; where only the best are kept, wholly."""
    key, per_size = (
        landscape.landscape_id,
        landscape.n_best_kept or Keep.of(landscape.space).per_size,
    )
    (known,) = db.arrays("select rank from stored_fold_scores where landscape_id = ?", key)
    best = Leaders.among(parts, per_size)
    best = best.take(np.argsort(best.ranks))
    best = best.take(~np.isin(best.ranks, known))
    if not best.ranks.size:
        return
    rows = pd.DataFrame({"rank": best.ranks, "n_bits": best.sizes, "fitness": best.fitness})
    _insert_lists(db, "stored_fold_scores", landscape, rows, best.by_fold, "{} as scores")
    if known.size and per_size < landscape.n_subsets:
        db.rows(scripts("queries")["drop_outranked"], key, per_size)
    if landscape.n_best_kept:
        _insert_scores(db, landscape, best.ranks, best.fitness)
        query = """
            delete from bounded_fitness where landscape_id = $1
            and rank not in (select rank from stored_fold_scores where landscape_id = $1)
        """
        db.rows(query, key)


def read_leaders(db: Connection, landscape: Landscape) -> Leaders | None:
    query = """
        select subsets.rank, stored.n_bits, subsets.fitness, stored.scores
        from stored_fold_scores as stored inner join subsets using (landscape_id, rank)
        where landscape_id = ?
    """
    ranks, sizes, fitness, scores = db.arrays(query, landscape.landscape_id)
    return Leaders(ranks, sizes, fitness, np.stack(scores)) if ranks.size else None


def read_chunks(db: Connection, landscape: Landscape) -> list[Chunk]:
    """Return the chunks of a landscape that stores every fitness, without their leaders."""
    fitness = read_fitness(db, landscape)
    query = f"select first_mask, last_mask + 1, {', '.join(_ORIGIN)} from chunks"
    ledger = db.rows(f"{query} where landscape_id = ?", landscape.landscape_id)
    return [Chunk(range(first, stop), fitness[first:stop], *rest) for first, stop, *rest in ledger]


def read_scores(db: Connection, landscape: Landscape) -> StoredScores:
    """Return the stored subsets, after checking them against the ledger."""
    table, key = _scores_table(landscape)
    query = f"select {key}, fitness from {table} where landscape_id = ?"
    stored = StoredScores(*db.arrays(query, landscape.landscape_id))
    ranks, everything = stored.ranks, landscape.space.ranks
    if ranks.size and not (everything.start <= ranks.min() <= ranks.max() < everything.stop):
        raise damaged(landscape, f"a {key} is out of range")
    if not np.isfinite(stored.fitness).all():
        raise damaged(landscape, "a score is not a finite number")
    ledger = stored_ranges(db, landscape)
    if landscape.n_best_kept:
        n_distinct, n_scored = np.unique(ranks).size, n_counted(db, landscape)
        are_listed = stored.within(ledger).ranks.size == ranks.size
    else:
        scored = np.zeros(everything.stop, bool)
        scored[ranks] = True
        n_distinct = n_scored = int(np.count_nonzero(scored))
        are_listed = all(scored[each.start : each.stop].all() for each in ledger)
    if n_distinct < ranks.size:
        raise damaged(landscape, f"{ranks.size - n_distinct:,} of its rows are duplicates")
    if landscape.finished and n_scored < len(everything):
        raise damaged(landscape, f"{len(everything) - n_scored:,} of its subsets are missing")
    if sum(map(len, ledger)) != n_scored or not are_listed:
        raise damaged(landscape, "its scores and its ledger of chunks differ")
    if landscape.n_best_kept and landscape.finished:
        space = landscape.space
        if ranks.size != sum(min(landscape.n_best_kept, space.count(k)) for k in space.sizes):
            raise damaged(landscape, "some of its best subsets are missing")
    return stored


def read_fitness(db: Connection, landscape: Landscape) -> np.ndarray:
    """Return fitness by rank, -inf where there is none. It is for landscapes that store all."""
    ranks, scores = read_scores(db, landscape)
    fitness = np.full(landscape.space.ranks.stop, -np.inf)
    fitness[ranks] = scores
    return fitness


def best_rank(db: Connection, landscape: Landscape) -> int:
    """Return the smallest stored subset of best fitness; among those, the lowest mask."""
    table, key = _scores_table(landscape)
    query = f"""
        select {key} from {table} where landscape_id = $1
        and fitness = (select max(fitness) from {table} where landscape_id = $1)
        order by bit_count(mask), {key} limit 1
    """
    return db.value(query, landscape.landscape_id)


def fold_scores_of(db: Connection, landscape: Landscape, rank: int) -> list[float] | None:
    query = "select scores from stored_fold_scores where landscape_id = ? and rank = ?"
    return db.value(query, landscape.landscape_id, rank)


def mark_finished(db: Connection, landscape: Landscape, best: int) -> Landscape:
    """Record that every subset is scored, and the mask and fold scores of the `best` rank."""
    mask = landscape.space.mask(best) if landscape.n_features <= MAX_MASK_FEATURES else None
    folds = fold_scores_of(db, landscape, best)
    query = """
        update landscapes set finished = true, best_mask = ?, best_fold_scores = ?
        where landscape_id = ?
    """
    db.rows(query, mask, folds, landscape.landscape_id)
    return landscape._replace(finished=True, best_mask=mask, best_fold_scores=folds)


def _scores_table(landscape: Landscape) -> tuple[str, str]:
    return ("fitness", "mask") if landscape.max_features is None else ("bounded_fitness", "rank")
