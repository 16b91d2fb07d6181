from unittest.mock import MagicMock, call

from cutwatch.model.changes import Author
from cutwatch.processors.housekeeping import machines, retirement
from cutwatch.settings import load_settings
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now


def test_a_removed_machine_leaves_no_stop_for_the_next_of_its_name(tmp_path, monkeypatch):
    (tmp_path / "cutwatch.toml").write_text("[machines.old.reaction]\n")
    settings, kafka, sender = load_settings(tmp_path), MagicMock(), MagicMock()
    kafka.name = str
    kafka.admin().__enter__().list_topics().topics = dict.fromkeys(["handshakes", "directives"])
    monkeypatch.setattr(machines, "find_addresses", lambda _: MagicMock(kafka=kafka))
    monkeypatch.setattr(retirement, "Sender", lambda _: sender)

    with Database(settings) as database:
        machines.remove_machine(settings, database, "old", Author(who="Ada", time=now()))

    deleted = [call.delete(topic, "old", 0) for topic in ("handshakes", "directives")]
    assert sender.mock_calls == [*deleted, call.flush()]
