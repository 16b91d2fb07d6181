"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "programs",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("record", sa.LargeBinary(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False, index=True),
    )
    op.create_table(
        "alarms",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("unsent", sa.Boolean(), nullable=False),
        sa.Column("part", sa.Text()),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("cut", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("acknowledged", sa.Boolean(), nullable=False),
        sa.Column("shelved_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("folded_into", sa.Text(), nullable=True),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("latest", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_alarms_unsent"), "alarms", ["unsent"], unique=False)
    op.create_index(op.f("ix_alarms_cut"), "alarms", ["cut"])
    op.create_index(op.f("ix_alarms_shelved_until"), "alarms", ["shelved_until"])
    op.create_index("ix_alarms_machine", "alarms", ["machine", "number"])
    op.create_index("ix_alarms_folded", "alarms", ["folded_into", "number"])
    op.create_index("ix_alarms_state", "alarms", ["state", "folded_into", "number"])
    op.create_index(
        "ix_alarms_machine_state", "alarms", ["machine", "state", "folded_into", "latest"]
    )
    op.create_table(
        "alarm_events",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("alarm", sa.Text(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_alarm_events_alarm"), "alarm_events", ["alarm"])
    op.create_table(
        "subscriptions",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("beat", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "deliveries",
        sa.Column("subscriber", sa.Text(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("refused", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("refusals", sa.Integer(), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("subscriber", "event"),
    )
    op.create_index(
        "ix_deliveries_queue", "deliveries", ["subscriber", "refused", "machine", "event"]
    )
    op.create_table(
        "cut_samples",
        sa.Column("cut", sa.Text(), nullable=False),
        sa.Column("first_sequence", sa.BigInteger(), nullable=False),
        sa.Column("rows", sa.LargeBinary(), nullable=False),
        sa.Column("stored", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("cut", "first_sequence"),
    )
    op.create_index("ix_cut_samples_stored", "cut_samples", ["stored"])
    op.create_table(
        "machines",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("calibration", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("calibrated", sa.DateTime(timezone=True), nullable=True),
        sa.Column("sensitivity", sa.Double(), nullable=False),
        sa.Column("healthy", sa.Boolean(), nullable=False),
        sa.Column("health_due", sa.Boolean(), nullable=False),
        sa.Column("gain_group", sa.Text(), nullable=True),
        sa.Column("gain", sa.Double(), nullable=False),
        sa.Column("gain_scatter", sa.Double(), nullable=False),
        sa.Column("work", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "limit_cache", sa.Column("head", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("head")
    )
    op.create_table(
        "operations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("program", sa.Text(), nullable=True),
        sa.Column("tool", sa.Text(), nullable=True),
        sa.Column("material", sa.Text(), nullable=True),
        sa.Column("context", sa.JSON(), nullable=False),
        sa.Column("signature", sa.JSON(), nullable=False),
        sa.Column("feature", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("sensitivity", sa.Double(), nullable=True),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("limit_version", sa.BigInteger(), nullable=True),
        sa.Column("reference_count", sa.Integer(), nullable=False),
        sa.Column("level", sa.Double(), nullable=True),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["machine"],
            ["machines.name"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_operations_published"), "operations", ["published"], unique=False)
    op.create_index("ix_operations_scope_machine", "operations", ["scope", "machine"], unique=False)
    op.create_index(op.f("ix_operations_stale"), "operations", ["stale"], unique=False)
    op.create_table(
        "cuts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=True),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("part", sa.Text(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("awaits_limits", sa.Boolean(), nullable=False),
        sa.Column("idle_friction", sa.Double(), nullable=True),
        sa.Column("idle_noise", sa.Double(), nullable=True),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["machine"],
            ["machines.name"],
        ),
        sa.ForeignKeyConstraint(
            ["operation"],
            ["operations.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_cuts_awaiting", "cuts", ["awaits_limits", "operation"], unique=False)
    op.create_index("ix_alarms_part", "alarms", ["part"])
    op.create_index("ix_cuts_machine_verdict_time", "cuts", ["machine", "verdict", "time"])
    op.create_index("ix_cuts_time", "cuts", ["time"])
    op.create_index("ix_cuts_part_time", "cuts", ["part", "time"])
    op.create_index("ix_cuts_operation_time", "cuts", ["operation", "time"])
    op.create_index("ix_cuts_verdict_time", "cuts", ["verdict", "time"])
    op.create_table(
        "verdicts",
        sa.Column("subject", sa.Text(), primary_key=True),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text()),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("expires", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_cuts_machine_time", "cuts", ["machine", "time"], unique=False)
    op.create_index("ix_cuts_operation_role", "cuts", ["operation", "role", "time"], unique=False)
    op.create_table(
        "limit_versions",
        sa.Column("version", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cuts", sa.JSON(), nullable=False),
        sa.Column("record", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["operation"],
            ["operations.id"],
        ),
        sa.PrimaryKeyConstraint("version"),
    )
    op.create_index(
        op.f("ix_limit_versions_operation"), "limit_versions", ["operation"], unique=False
    )
    op.create_table(
        "cutter_models",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("format", sa.Integer(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "cutter_choices",
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("machine"),
    )
    op.create_table(
        "cutter_states",
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("machine", "tool"),
    )
    op.create_table(
        "tool_changes",
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("told", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("machine", "tool", "time"),
    )
    op.create_table(
        "wear_trends",
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=True),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("operation"),
    )
    op.create_index("ix_wear_trends_tool", "wear_trends", ["machine", "tool"], unique=False)
    op.create_table(
        "wear_cuts",
        sa.Column("cut", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("load", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("cut"),
    )
    op.create_index("ix_wear_cuts_operation", "wear_cuts", ["operation", "time"], unique=False)
    op.execute(sa.table("limit_cache", sa.column("head")).insert().values(head=""))
