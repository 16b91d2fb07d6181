from datetime import timedelta
from functools import partial

import pytest

from cutwatch.jobs.recompute.publish import publish_alarms
from cutwatch.store.sql.alarms import alarm_list, alarms
from cutwatch.store.sql.alarms.alarm_list import AlarmFilter
from cutwatch.telemetry.clock import now
from receivers import alarm, escalation

WARNING = alarm("a", time=now() - timedelta(minutes=1))


BREAKAGE = escalation(WARNING, kind="load_fell", time=now(), value=0.4)


@pytest.mark.parametrize("others", [0, 3], ids=["the newest", "an older one"])
@pytest.mark.parametrize(
    "only",
    [
        AlarmFilter(),
        AlarmFilter(severities=["critical"]),
        AlarmFilter(kinds=["load_fell"]),
        AlarmFilter(kinds=["load_rose"]),
        AlarmFilter(since=BREAKAGE.time),
    ],
    ids=["all", "critical", "its kind", "its first kind", "since"],
)
def test_a_poller_meets_the_escalation_once_past_any_cursor(database, store, only, others):
    def poll(cursor):
        with database.read() as connection:
            return alarm_list.page(connection, only, cursor=cursor)

    store(
        WARNING,
        *(alarm(f"b{n}", "B2", kind="load_fell", severity="critical") for n in range(others)),
    )
    cursor = poll(None).cursor
    store(BREAKAGE)
    page = poll(cursor)
    store(WARNING, BREAKAGE)

    assert [each.alarm for each in page.alarms] == [BREAKAGE]
    assert poll(page.cursor).alarms == []


def test_a_follower_hears_of_it_however_many_alarms_came_between(database, store):
    feed = alarms.AlarmFeed(database, everything=False)
    store(WARNING)
    with database.write() as connection:
        alarms.add_all(connection, [alarm(f"b{n}", f"M{n}") for n in range(1100)])
    assert len(list(feed.news())) == 1101

    store(BREAKAGE)

    assert (list(feed.news()), list(feed.news())) == ([BREAKAGE], [])


class Topic(list):
    """Stands for a `Sender`, and lets something happen while it flushes for the first time."""

    def __init__(self, *meanwhile):
        self._meanwhile = list(meanwhile)

    publish = list.append

    def flush(self):
        if self._meanwhile:
            self._meanwhile.pop()()


def leave_unsent(database, record):
    with database.write() as connection:
        assert alarms.add(connection, record, unsent=True)


def test_a_jobs_warning_and_its_escalation_both_reach_the_topic(database):
    leave_unsent(database, WARNING)
    leave_unsent(database, BREAKAGE)
    topic = Topic()

    publish_alarms(database, topic)
    publish_alarms(database, topic)

    assert topic == [WARNING, BREAKAGE]


def test_an_escalation_is_not_marked_as_sent_with_its_warning(database):
    leave_unsent(database, WARNING)
    topic = Topic(partial(leave_unsent, database, BREAKAGE))

    publish_alarms(database, topic)

    assert (topic[0], topic[-1]) == (WARNING, BREAKAGE)
