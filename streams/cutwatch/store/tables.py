"""The database's tables. A change here needs a migration in `migrations/versions`."""

import sqlalchemy as sa

from cutwatch.clock import now

metadata = sa.MetaData()
# SQLite numbers rows by itself only for a key that is plainly INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Time = sa.DateTime(timezone=True)

# One row: the head that Redis should have. With any other, it is stale or another plant's.
limit_cache = sa.Table("limit_cache", metadata, sa.Column("head", sa.Text, primary_key=True))

machines = sa.Table(
    "machines",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("calibration", sa.JSON(none_as_null=True)),
    sa.Column("calibrated", Time),
    sa.Column("sensitivity", sa.Double, nullable=False, default=1.0),
    sa.Column("healthy", sa.Boolean, nullable=False, default=True),
    sa.Column("health_due", sa.Boolean, nullable=False, default=False),
    sa.Column("gain_group", sa.Text),
    sa.Column("gain", sa.Double, nullable=False, default=1.0),
    sa.Column("gain_scatter", sa.Double, nullable=False, default=0.0),
    sa.Column("work", sa.JSON(none_as_null=True)),
    sa.Column("published", sa.Boolean, nullable=False, default=False),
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
    # learning, provisional (it chose its own references) or confirmed (a person did).
    sa.Column("state", sa.Text, nullable=False, default="learning"),
    sa.Column("sensitivity", sa.Double),
    sa.Column("stale", sa.Boolean, nullable=False, default=True, index=True),
    sa.Column("limit_version", sa.BigInteger),
    sa.Column("reference_count", sa.Integer, nullable=False, default=0),
    # The references' load for a feed of 1 mm a revolution, where it can be compared by machine.
    sa.Column("level", sa.Double),
    sa.Column("published", sa.Boolean, nullable=False, default=True, index=True),
    sa.Index("ix_operations_scope_machine", "scope", "machine"),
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
    sa.Column("part", sa.Text),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    # candidate, reference, outlier, or null.
    sa.Column("role", sa.Text),
    sa.Column("awaits_limits", sa.Boolean, nullable=False, default=False),
    sa.Column("idle_friction", sa.Double),
    sa.Column("idle_noise", sa.Double),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Index("ix_cuts_machine_time", "machine", "time"),
    sa.Index("ix_cuts_operation_role", "operation", "role", "time"),
    sa.Index("ix_cuts_awaiting", "awaits_limits", "operation"),
    sa.Index("ix_cuts_time", "time"),
    sa.Index("ix_cuts_part_time", "part", "time"),
    sa.Index("ix_cuts_operation_time", "operation", "time"),
    sa.Index("ix_cuts_verdict_time", "verdict", "time"),
    sa.Index("ix_cuts_machine_verdict_time", "machine", "verdict", "time"),
)

# What a person last said of a cut, or of an alarm that has no cut.
verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("good", sa.Boolean, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("comment", sa.Text),
    sa.Column("time", Time, nullable=False),
)

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # user or token.
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created", Time, nullable=False),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("account", sa.Text, nullable=False),
    sa.Column("expires", Time, nullable=False),
)

cut_samples = sa.Table(
    "cut_samples",
    metadata,
    sa.Column("cut", sa.Text, primary_key=True),
    sa.Column("first_sequence", sa.BigInteger, primary_key=True),
    sa.Column("rows", sa.LargeBinary, nullable=False),
    # By this host's clock, for retention.
    sa.Column("stored", Time, nullable=False, default=now, index=True),
)

alarms = sa.Table(
    "alarms",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False),
    # Raised by a job, and not yet on the alarm topic.
    sa.Column("unsent", sa.Boolean, nullable=False, default=False, index=True),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("cut", sa.Text, index=True),
    sa.Column("part", sa.Text, index=True),
    # The fields of `life_cycle.Status`, and `Standing.latest`.
    sa.Column("state", sa.Text, nullable=False, default="raised"),
    sa.Column("acknowledged", sa.Boolean, nullable=False, default=False),
    sa.Column("shelved_until", Time, index=True),
    sa.Column("folded_into", sa.Text),
    sa.Column("count", sa.Integer, nullable=False, default=1),
    sa.Column("latest", Time),
    sa.Index("ix_alarms_machine", "machine", "number"),
    sa.Index("ix_alarms_folded", "folded_into", "number"),
    sa.Index("ix_alarms_state", "state", "folded_into", "number"),
    sa.Index("ix_alarms_machine_state", "machine", "state", "folded_into", "latest"),
)

# Every step in every alarm's life: its history, and what subscribers are sent.
alarm_events = sa.Table(
    "alarm_events",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("alarm", sa.Text, nullable=False, index=True),
    sa.Column("record", sa.JSON, nullable=False),
)

subscriptions = sa.Table(
    "subscriptions",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # The last event that was queued for it, or that its filter left out.
    sa.Column("position", sa.BigInteger, nullable=False),
    # The worker that delivers to it, and a count that this worker keeps raising while it lives.
    sa.Column("holder", sa.Text),
    sa.Column("beat", sa.BigInteger, nullable=False, default=0),
)

# What subscribers have not taken yet. A row goes once it is delivered.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("subscriber", sa.Text, primary_key=True),
    sa.Column("event", sa.BigInteger, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("refused", sa.Boolean, nullable=False, default=False),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("refusals", sa.Integer, nullable=False, default=0),
    sa.Column("due", Time),
    sa.Column("error", sa.Text),
    sa.Index("ix_deliveries_queue", "subscriber", "refused", "machine", "event"),
)

# Every version of every cutter classifier. `content` is JSON, so loading it runs no code.
cutter_models = sa.Table(
    "cutter_models",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("created", Time, nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.UniqueConstraint("name", "version"),
)

# The model that a machine uses, if not the newest of all. With no version, its newest.
cutter_choices = sa.Table(
    "cutter_choices",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
)

# The tool is empty where none is named.
cutter_states = sa.Table(
    "cutter_states",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("record", sa.JSON, nullable=False),
)

# The tool is empty for all of a machine's. A change that was not told was seen in the load.
tool_changes = sa.Table(
    "tool_changes",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("time", Time, primary_key=True),
    sa.Column("told", sa.Boolean, nullable=False),
)

wear_trends = sa.Table(
    "wear_trends",
    metadata,
    sa.Column("operation", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("tool", sa.Text),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Index("ix_wear_trends_tool", "machine", "tool"),
)

# The cuts that a trend has taken in, so that none counts twice.
wear_cuts = sa.Table(
    "wear_cuts",
    metadata,
    sa.Column("cut", sa.Text, primary_key=True),
    sa.Column("operation", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False),
    sa.Column("load", sa.Double, nullable=False),
    sa.Index("ix_wear_cuts_operation", "operation", "time"),
)
