"""The database's tables. A change here needs a migration in `migrations/versions`."""

from cutwatch.store.sql.tables.access import accounts, sign_ins
from cutwatch.store.sql.tables.alarming import (
    alarm_events,
    alarms,
    deliveries,
    subscriptions,
    verdicts,
)
from cutwatch.store.sql.tables.archive import (
    cut_samples,
    cuts,
    limit_cache,
    limit_versions,
    machines,
    operations,
    programs,
)
from cutwatch.store.sql.tables.base import metadata
from cutwatch.store.sql.tables.changes import changes
from cutwatch.store.sql.tables.console import column_choices, cut_totals, edge_lives, part_names
from cutwatch.store.sql.tables.ledger import last_rounds, ledger, ledger_heads, ledger_parts
from cutwatch.store.sql.tables.reactions import (
    reaction_outcomes,
    reaction_overrides,
    reaction_steps,
)
from cutwatch.store.sql.tables.tools import (
    cutter_choices,
    cutter_models,
    cutter_states,
    edge_cuts,
    edges,
    tool_changes,
    wear_cuts,
    wear_trends,
)

__all__ = [
    "accounts",
    "alarm_events",
    "alarms",
    "changes",
    "column_choices",
    "cut_samples",
    "cut_totals",
    "cuts",
    "cutter_choices",
    "cutter_models",
    "cutter_states",
    "deliveries",
    "edge_cuts",
    "edge_lives",
    "edges",
    "last_rounds",
    "ledger",
    "ledger_heads",
    "ledger_parts",
    "limit_cache",
    "limit_versions",
    "machines",
    "metadata",
    "operations",
    "part_names",
    "programs",
    "reaction_outcomes",
    "reaction_overrides",
    "reaction_steps",
    "sign_ins",
    "subscriptions",
    "tool_changes",
    "verdicts",
    "wear_cuts",
    "wear_trends",
]
