"""Machines, their cuts, and the limits that are built from those."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Serial, Time, metadata, only
from cutwatch.store.sql.tables.packed_json import PackedJson
from cutwatch.telemetry.clock import now

# One row: the head that Redis should have. With any other, it is stale or another plant's.
limit_cache = sa.Table("limit_cache", metadata, sa.Column("head", sa.Text, primary_key=True))

machines = sa.Table(
    "machines",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("calibrations", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("axes", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("calibrated", Time),
    # Its cuts with a drive that production has yet to calibrate well, and their number when that
    # was last tried. A teach-in clears the latter, so that it is tried at once.
    sa.Column("uncalibrated_cuts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("tried_cuts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("sensitivity", sa.Double, nullable=False, default=1.0),
    sa.Column("healthy", sa.Boolean, nullable=False, default=True),
    sa.Column("health_due", sa.Boolean, nullable=False, default=False),
    sa.Column("gain_group", sa.Text),
    sa.Column("gain", sa.Double, nullable=False, default=1.0),
    sa.Column("gain_scatter", sa.Double, nullable=False, default=0.0),
    sa.Column("work", sa.JSON(none_as_null=True)),
    sa.Column("sisters", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("published", sa.Boolean, nullable=False, default=False),
    sa.Column("rework_until", Time),
)

operations = sa.Table(
    "operations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, sa.ForeignKey("machines.name"), nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("program", sa.Text),
    sa.Column("tool", sa.Text),
    sa.Column("material", sa.Text),
    sa.Column("context", sa.JSON, nullable=False),
    sa.Column("signature", sa.JSON, nullable=False),
    sa.Column("feature", sa.JSON(none_as_null=True)),
    # Of its feature or else its signature, to find it by.
    sa.Column("start_x", sa.Double, nullable=False, server_default="0"),
    sa.Column("start_y", sa.Double, nullable=False, server_default="0"),
    # The `Reason` why it is still learning, once that is overdue.
    sa.Column("obstacle", sa.JSON(none_as_null=True)),
    # A `reference_set.Stage`.
    sa.Column("state", sa.Text, nullable=False, default="learning"),
    sa.Column("sensitivity", sa.Double),
    sa.Column("stale", sa.Boolean, nullable=False, default=True, index=True),
    sa.Column("limit_version", sa.BigInteger),
    sa.Column("reference_count", sa.Integer, nullable=False, default=0),
    # The references' load for a feed of 1 mm a revolution, where it can be compared by machine.
    sa.Column("level", sa.Double),
    # The current version's `Proof`, and why the next could not be built.
    sa.Column("proof", sa.JSON(none_as_null=True)),
    sa.Column("failure", sa.Text),
    # The newest limit version there was when its waiting cuts last found none to be judged by.
    sa.Column("tried_version", sa.BigInteger),
    sa.Column("published", sa.Boolean, nullable=False, default=True, index=True),
    # What a person calls it, and their `Choices` for it.
    sa.Column("name", sa.Text),
    sa.Column("choices", sa.JSON(none_as_null=True)),
    sa.Index("ix_operations_job", "machine", "program"),
    sa.Index("ix_operations_start", "scope", "machine", "start_x", "start_y"),
)

programs = sa.Table(
    "programs",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    # An Avro Program record.
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Column("published", sa.Boolean, nullable=False, default=False, index=True),
)

limit_versions = sa.Table(
    "limit_versions",
    metadata,
    sa.Column("version", Serial, primary_key=True),
    sa.Column("operation", sa.Text, sa.ForeignKey("operations.id"), nullable=False, index=True),
    sa.Column("created", Time, nullable=False),
    sa.Column("cuts", sa.JSON, nullable=False),
    # An Avro Limits record. Its version is this row's.
    sa.Column("record", sa.LargeBinary, nullable=False),
)

cuts = sa.Table(
    "cuts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, sa.ForeignKey("machines.name"), nullable=False),
    sa.Column("operation", sa.Text, sa.ForeignKey("operations.id")),
    sa.Column("time", Time, nullable=False),
    sa.Column("channel", sa.Integer, nullable=False, server_default="1"),
    # The load that it was judged by.
    sa.Column("signal", sa.Text),
    sa.Column("part", sa.Text),
    sa.Column("verdict", sa.Text, nullable=False),
    # The fields of `reference_set.Member`.
    sa.Column("role", sa.Text),
    sa.Column("admitted_by", sa.Text),
    sa.Column("would_pass", sa.JSON(none_as_null=True)),
    # It came from `learn`, and is no production.
    sa.Column("taught", sa.Boolean, nullable=False, server_default=sa.false()),
    # The name of the trace that it was taught from.
    sa.Column("file", sa.Text),
    sa.Column("awaits_limits", sa.Boolean, nullable=False, default=False),
    sa.Column("idle_friction", sa.Double),
    sa.Column("idle_noise", sa.Double),
    sa.Column("record", PackedJson, nullable=False),
    sa.Index("ix_cuts_machine_time", "machine", "time"),
    sa.Index("ix_cuts_operation_role", "operation", "role", "time", **only("role IS NOT NULL")),
    sa.Index("ix_cuts_awaiting", "awaits_limits", "operation"),
    sa.Index("ix_cuts_time", "time"),
    sa.Index("ix_cuts_part_time", "part", "time", **only("part IS NOT NULL")),
    sa.Index("ix_cuts_operation_time", "operation", "time"),
    sa.Index("ix_cuts_verdict_time", "verdict", "time"),
    sa.Index("ix_cuts_machine_verdict_time", "machine", "verdict", "time"),
)

cut_samples = sa.Table(
    "cut_samples",
    metadata,
    sa.Column("cut", sa.Text, primary_key=True),
    sa.Column("first_sequence", sa.BigInteger, primary_key=True),
    # The `columns` of a `PackedSamples`. With no count: release 0.1.0's bare rows.
    sa.Column("rows", sa.LargeBinary, nullable=False),
    sa.Column("count", sa.Integer),
    # With spaces between them.
    sa.Column("signals", sa.Text),
    # By this host's clock, for retention.
    sa.Column("stored", Time, nullable=False, default=now, index=True),
)
