"""A table that housekeeping cannot trace to a machine must be known to be the whole plant's."""

import sqlalchemy as sa

from cutwatch.store.sql import tables
from cutwatch.store.sql.housekeeping.belongings import machine_column, owned_by
from cutwatch.store.sql.tables.packed_json import PackedJson

PLANT_WIDE = {
    "accounts",
    "cutter_models",
    "last_rounds",
    "limit_cache",
    "part_names",
    "programs",
    "sign_ins",
    "subscriptions",
}


def test_every_table_is_a_machines_or_the_plants():
    unowned = {x.name for x in tables.metadata.sorted_tables if not list(owned_by(x, "A1"))}

    assert unowned == PLANT_WIDE, "give the new table a column `machine`, or list it here"


def test_no_other_column_seems_to_name_a_machine():
    others = [
        str(column)
        for table in tables.metadata.sorted_tables
        for column in table.c
        if "machine" in column.name and column is not machine_column(table)
    ]
    assert others == []


def test_only_cuts_and_limit_versions_keep_a_machines_name_where_sql_cannot_rewrite_it():
    packed = {
        table.name
        for table in tables.metadata.sorted_tables
        if table.name not in PLANT_WIDE
        and any(isinstance(x.type, sa.LargeBinary | PackedJson) for x in table.c)
    }
    assert packed == {"limit_versions", "cuts", "cut_samples", "edges", "edge_cuts"}, (
        "see `renaming`"
    )
