"""Drives and channels, reasons as codes, and compressed samples. Old samples stay as they are."""

import sqlalchemy as sa
from alembic import op

from cutwatch.model import upgrades

revision = "0005"
down_revision = "0004"

CUTS_AT_ONCE = 5000
LOADS = ("spindle_torque", "spindle_current", "spindle_load")


def upgrade() -> None:
    op.add_column("cut_samples", sa.Column("count", sa.Integer()))
    op.add_column("cut_samples", sa.Column("signals", sa.Text()))
    op.add_column("cuts", sa.Column("channel", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("cuts", sa.Column("signal", sa.Text()))
    op.add_column(
        "machines", sa.Column("calibrations", sa.JSON(), nullable=False, server_default="[]")
    )
    op.add_column("machines", sa.Column("axes", sa.JSON(), nullable=False, server_default="[]"))
    for name in ("uncalibrated_cuts", "tried_cuts"):
        op.add_column("machines", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    _list_calibrations(op.get_bind())
    _code_reasons(op.get_bind())
    op.drop_column("machines", "calibration")
    op.drop_column("cuts", "reason")


def _list_calibrations(connection: sa.Connection) -> None:
    columns = (sa.column(name, sa.JSON) for name in ("calibration", "calibrations"))
    machines = sa.table("machines", sa.column("name"), *columns)
    for name, calibration, _ in connection.execute(sa.select(machines)).all():
        own = machines.update().where(machines.c.name == name)
        connection.execute(own.values(calibrations=[calibration] if calibration else []))


def _code_reasons(connection: sa.Connection) -> None:
    """The verdict and the reason in their columns were newer than those in the record."""
    names = ("id", "verdict", "reason", "signal")
    cuts = sa.table("cuts", *(sa.column(name) for name in names), sa.column("record", sa.JSON))
    query = sa.select(cuts).order_by(cuts.c.id).limit(CUTS_AT_ONCE)
    update, last = cuts.update().where(cuts.c.id == sa.bindparam("cut")), ""
    while rows := connection.execute(query.where(cuts.c.id > last)).all():
        changes = [
            {
                "cut": row.id,
                "record": upgrades.cut(row.record | {"verdict": row.verdict, "reason": row.reason}),
                "signal": next(x for x in LOADS if x in row.record["context"]["signals"]),
            }
            for row in rows
        ]
        connection.execute(update, changes)
        last = rows[-1].id
