from datetime import datetime, timedelta, timezone

import pytest

from cutwatch.errors import InputError
from cutwatch.model.changes import SENTENCES, Author, ChangeKind
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes

NOON = datetime(2027, 1, 4, 12, tzinfo=timezone(timedelta(hours=2)))


def test_changes_come_back_newest_first_with_who_why_and_their_words(sql):
    ana = Author(who="ana", why=" new bar ", time=NOON)
    changes.record(sql, ana, ChangeKind.RENAMED, "A1", old="A0")
    changes.record(sql, Author(who="bo", time=NOON), ChangeKind.SENSITIVITY, "A1", "op", value=2)
    changes.record(sql, ana, ChangeKind.RENAMED, "B", old="B0")

    found = changes.select(sql, tables.changes.c.machine == "A1")

    assert [(each.who, each.why, each.summary, each.time) for each in found] == [
        ("bo", None, "set the sensitivity to 2", NOON),
        ("ana", "new bar", "renamed it from A0", NOON),
    ]


def test_a_change_needs_somebody_who_made_it(sql):
    with pytest.raises(InputError, match="user"):
        changes.record(sql, Author(who=" ", time=NOON), ChangeKind.RENAMED, "A1", old="A0")


def test_every_kind_of_change_has_its_words():
    assert SENTENCES.keys() == set(ChangeKind)
