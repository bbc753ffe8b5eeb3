"""Whatever derives from a dataset, landscape, selection or sample goes when it goes.

A row belongs to everything that its key columns name, so a new table needs no code here.
"""

from collections.abc import Collection

from fsl_duck.warehouse import schema
from fsl_duck.warehouse.sandbox import MAIN, Connection

_KEYS = {"datasets": "dataset", **schema.OWNERS}
_PARTNER_EXISTS = """
    (landscape_id, other_digest) in (
        select one.landscape_id, partner.digest
        from landscapes as one inner join landscapes as partner on one.dataset = partner.dataset
    )
"""


def tables_by_rank() -> list[str]:
    """Return the tables that hold results and data, each after those that own its rows."""
    return [
        name
        for name in dict.fromkeys([*_KEYS, *schema.table_names()])
        if name not in schema.BOOKKEEPING
    ]


def owners_exist(table: str, columns: Collection[str]) -> str:
    """Return the condition that all a row belongs to is in the current catalog."""
    conditions = [
        f"({key} is null or {key} in (select {key} from {owner}))"
        for owner, key in _KEYS.items()
        if key in columns and owner != table
    ]
    if "other_digest" in columns:
        conditions.append(_PARTNER_EXISTS)
    if "among" in columns:
        conditions.append("list_has_all((select list(digest) from landscapes), among)")
    return " and ".join(conditions) or "true"


def delete_orphans(db: Connection) -> None:
    columns = schema.columns_by_table(db, MAIN)
    for table in tables_by_rank():
        db.rows(f"delete from {table} where not ({owners_exist(table, columns[table])})")


def settle(db: Connection) -> None:
    """Delete the orphans if an owner was deleted, by any client.

    Owners are counted, so that renaming a dataset one table at a time deletes nothing.
    """
    counted = " union all ".join(f"select '{owner}', count(*) from {owner}" for owner in _KEYS)
    before = dict(db.rows("select owner, n_rows from id_counters"))
    now = dict(db.rows(counted))
    if any(before[owner] is None or now[owner] < before[owner] for owner in now):
        delete_orphans(db)
        now = dict(db.rows(counted))
    for owner, n_rows in now.items():
        if n_rows != before[owner]:
            db.rows("update id_counters set n_rows = ? where owner = ?", n_rows, owner)
