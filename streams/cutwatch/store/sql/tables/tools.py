"""Cutter classifiers, tool changes and wear trends."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Serial, Time, metadata, only
from cutwatch.store.sql.tables.packed_json import PackedJson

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

# The model that a machine uses. With no version, its newest.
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

# The edge in each pocket, with its tool's past lives. The tool is empty where none is named.
edges = sa.Table(
    "edges",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("channel", sa.Integer, primary_key=True),
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("record", PackedJson, nullable=False),
    # As of its last part: its `LifeLeft`, the production time for that, and that part's last cut.
    sa.Column("life_left", sa.JSON(none_as_null=True)),
    sa.Column("left_s", sa.Double, index=True),
    sa.Column("last_cut", Time),
)

# The cuts that edges have been told of, so that none counts twice. Only those of a machine's open
# cycle have more than their id.
edge_cuts = sa.Table(
    "edge_cuts",
    metadata,
    sa.Column("cut", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text),
    sa.Column("operation", sa.Text),
    sa.Column("record", PackedJson),
    sa.Index("ix_edge_cuts_open", "machine", "operation", **only("machine IS NOT NULL")),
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
