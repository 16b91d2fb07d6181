"""The history of alarms and of calls on them."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
