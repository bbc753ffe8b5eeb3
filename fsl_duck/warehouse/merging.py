"""Taking in another warehouse, attached as OTHER, inside one transaction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse import landscapes, ledger, schema
from fsl_duck.warehouse.connection import MAIN, Connection
from fsl_duck.warehouse.datasets import has_cells, read_dataset, same_datasets
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.ledger import differ
from fsl_duck.warehouse.schema import scripts
from fsl_duck.warehouse.wide import find_run

OTHER = "other"
# Where a landscape has many independent results in a table, what tells them apart.
_RESULT_KEYS = {
    "splits": "folds_digest",
    **dict.fromkeys(
        ("stored_searches", "stored_runs"), "concat_ws('/', coalesce(budget, 0), algorithm)"
    ),
    "stored_correlations": "other_digest",
}
_BEST_KEPT_TABLES = (
    "chunks",
    "bounded_fitness",
    "stored_fold_scores",
    "stored_bins",
    "stored_feature_bests",
)


class Outcome(NamedTuple):
    dataset: str
    item: str
    outcome: str


class Merger:
    """Copies what MAIN lacks. Conflicts are collected, so that all are reported at once."""

    def __init__(
        self, db: Connection, check_environments: Callable[[Connection, Landscape], None]
    ) -> None:
        """`check_environments` raises unless scores made elsewhere are reproduced here."""
        self.db, self.check_environments = db, check_environments
        self.columns = schema.columns_by_table(db, MAIN)
        self.outcomes: list[Outcome] = []
        self.conflicts: list[str] = []
        self.names: dict[str, str] = {}

    def merge(self) -> list[Outcome]:
        with self.db.using(OTHER):
            datasets = self.db.records("select * from datasets order by selected_from nulls first")
            theirs = landscapes.all_landscapes(self.db)
        for dataset in datasets:
            self._merge_dataset(dataset)
        for landscape in theirs:
            if landscape.dataset in self.names:
                self._merge_landscape(landscape)
        for owner in ("selections", "samples"):
            self._merge_runs(owner)
        if self.conflicts:
            raise FslDuckError(
                "Nothing was merged, because of these conflicts:\n"
                + "".join(f"- {conflict}\n" for conflict in self.conflicts)
                + "Merge an export without them (export --dataset), or remove one side first."
            )
        return self.outcomes

    def _merge_dataset(self, theirs: dict[str, Any]) -> None:
        name = theirs["dataset"]
        is_papers = theirs["source"] == "paper"
        papers = self.db.column("select dataset from datasets where source = 'paper'")
        alike = same_datasets(self.db, theirs["digest"], theirs["selected_by"], name)
        same = [each for each in alike if (each in papers) == is_papers]
        if not same and name in self.db.column("select dataset from datasets"):
            self.conflicts.append(f"Both files have a dataset {name!r}, with different content.")
            return
        ours = self.names[name] = same[0] if same else name
        if not same:
            parent = self.names.get(theirs["selected_from"], theirs["selected_from"])
            self._copy("datasets", "dataset", name, ours, selected_from=parent)
        with self.db.using(OTHER):
            if has_cells(self.db, name):
                read_dataset(self.db, name)
        for table in ("dataset_columns", *schema.RAW_TABLES):
            self._copy(table, "dataset", name, ours)
        kept = "already here" if ours == name else f"already here as {ours}"
        self.outcomes.append(Outcome(name, "dataset", kept if same else "added"))

    def _merge_landscape(self, theirs: Landscape) -> None:
        dataset = self.names[theirs.dataset]
        ours = landscapes.find_landscape(self.db, dataset, theirs.digest)
        is_new = ours is None
        if ours is None:
            labels = [each.model for each in landscapes.select_landscapes(self.db, [dataset])]
            if theirs.model in labels:
                self.conflicts.append(f"Both files have {theirs.title}, made in different ways.")
                return
            new_id = self.db.next_id("landscapes", "landscape_id")
            self._copy("landscapes", "landscape_id", theirs.landscape_id, new_id, dataset=dataset)
            ours = theirs._replace(landscape_id=new_id, dataset=dataset)
        elif conflict := self._difference(ours, theirs):
            self.conflicts.append(conflict)
            return
        before = _n_scored(self.db, ours)
        (self._take_further if theirs.n_best_kept else self._unite)(ours, theirs)
        n_added = _n_scored(self.db, ours) - before
        if n_added and not is_new:
            try:
                self.check_environments(self.db, ours)
            except FslDuckError as error:
                self.conflicts.append(str(error))
        self._copy_results("landscape_id", theirs.landscape_id, ours.landscape_id)
        if theirs.finished and not ours.finished:
            ledger.mark_finished(self.db, ours, ledger.best_rank(self.db, ours))
        united = f"united: {n_added:,} more subsets" if n_added else "already here"
        self.outcomes.append(Outcome(dataset, ours.model, "added" if is_new else united))

    def _difference(self, ours: Landscape, theirs: Landscape) -> str | None:
        """Say where two copies of a landscape disagree, if they do."""
        with self.db.using(OTHER):
            there = ledger.read_scores(self.db, theirs)
        here = ledger.read_scores(self.db, ours)
        ranks, i, j = np.intersect1d(here.ranks, there.ranks, True, return_indices=True)
        differing = np.flatnonzero(differ(here.fitness[i], there.fitness[j], ours.score_unit))
        if not differing.size:
            return None
        first, key = differing[0], "mask" if ours.max_features is None else "rank"
        return (
            f"{ours.title} differs on {differing.size:,} subsets; {key} {ranks[first]} is "
            f"{here.fitness[i[first]]} here and {there.fitness[j[first]]} there."
        )

    def _unite(self, ours: Landscape, theirs: Landscape) -> None:
        with self.db.using(OTHER):
            chunks, leaders = (
                ledger.read_chunks(self.db, theirs),
                ledger.read_leaders(self.db, theirs),
            )
        ledger.store_chunks(self.db, ours, chunks)
        if leaders is not None:
            ledger.store_leaders(self.db, ours, [leaders])

    def _take_further(self, ours: Landscape, theirs: Landscape) -> None:
        """Take the copy that has come further: histograms of overlapping ranks cannot be united."""
        with self.db.using(OTHER):
            ledger.read_scores(self.db, theirs)
            n_theirs = _n_scored(self.db, theirs)
        if n_theirs > _n_scored(self.db, ours):
            for table in _BEST_KEPT_TABLES:
                self.db.rows(f"delete from {table} where landscape_id = ?", ours.landscape_id)
                self._copy(table, "landscape_id", theirs.landscape_id, ours.landscape_id)

    def _merge_runs(self, owner: str) -> None:
        """Take the selections or samples that are not here. They are whole or absent."""
        key = schema.OWNERS[owner]
        for old_id, name, digest in self.db.rows(
            f"select {key}, dataset, digest from {OTHER}.{owner}"
        ):
            if name in self.names and find_run(self.db, owner, self.names[name], digest) is None:
                new_id = self.db.next_id(owner, key)
                self._copy(owner, key, old_id, new_id, dataset=self.names[name])
                self._copy_results(key, old_id, new_id)
                self.outcomes.append(Outcome(self.names[name], f"{owner[:-1]} {new_id}", "added"))

    def _copy_results(self, key: str, old_id: int, new_id: int) -> None:
        if key == "landscape_id":
            # Traces go with their runs, so they must not join other runs of the same search.
            self.db.rows(scripts("queries")["merge_traces"], old_id, new_id)
        for table in set(schema.table_names()) - {"stored_search_traces"}:
            if table.startswith("stored_") and key in self.columns[table]:
                self._copy(table, key, old_id, new_id)

    def _copy(self, table: str, key: str, old: Any, new: Any, **changes: Any) -> None:
        """Copy the rows whose key is `old`, under `new`, unless such rows are here already."""
        values = {key: new, "old": old, **changes}
        columns = self.columns[table]
        selected = ", ".join(f"${name}" if name in values else name for name in columns)
        part = _RESULT_KEYS.get(table, "true")
        self.db.raw.execute(
            f"""
            insert into {table} ({", ".join(columns)})
            select {selected} from {OTHER}.{table}
            where {key} = $old and {part} not in (select {part} from {table} where {key} = ${key})
            """,
            values,
        )


def _n_scored(db: Connection, landscape: Landscape) -> int:
    return sum(map(len, ledger.stored_ranges(db, landscape)))
