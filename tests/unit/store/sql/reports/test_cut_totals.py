"""The running totals give what adding up the cuts would."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from cutwatch.model.reasons import Reason, Why
from cutwatch.store.sql.reports import cut_totals
from reported import cut_at

START, STEP = datetime(2026, 5, 4, tzinfo=UTC), timedelta(seconds=30)
CUTS = st.builds(
    lambda step, machine, why: cut_at(START + step * STEP, machine, 1 + step, why),
    st.integers(0, 11),
    st.sampled_from("AB"),
    st.sampled_from([None, Why.LEARNING, Why.JOINED]),
)


@given(batches=st.lists(st.lists(CUTS, max_size=5), max_size=5), forgotten=st.integers(0, 3))
def test_in_any_order_with_late_verdicts_and_after_pruning(database, batches, forgotten):
    minutes = [START + timedelta(minutes=number) for number in range(8)]
    made = [cut for batch in batches for cut in batch]
    waiting = [cut for cut in made if cut.why_not_ok == Reason(Why.LEARNING)]
    judged = [replace(cut, verdict="ok", why_not_ok=None) for cut in waiting]
    standing = [cut for cut in made if cut not in waiting] + judged
    with database.read() as sql:
        sql.exec_driver_sql("BEGIN")
        for batch in batches:
            cut_totals.count(sql, batch)
        cut_totals.count(sql, judged, waiting)
        cut_totals.forget(sql, ["A", "B"], minutes[forgotten])

        for start, end in ((0, 7), (2, 3), (3, 6)):
            expected = Counter()
            for cut in standing:
                if minutes[max(start, forgotten)] <= cut.time < minutes[end]:
                    outcome = cut.why_not_ok.code if cut.why_not_ok else "watched"
                    expected[cut.machine, outcome] += 1000 * cut.end_s
            totals = cut_totals.between(sql, minutes[start], minutes[end])
            assert {(x.machine, x.outcome): x.ms for x in totals} == expected
