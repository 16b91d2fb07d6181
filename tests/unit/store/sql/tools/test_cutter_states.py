from datetime import UTC, datetime

import pytest

from cutwatch.cutter.reasons import WhyBlind
from cutwatch.store.sql import tables
from cutwatch.store.sql.tools import cutter_states
from cutwatch.store.sql.tools.tool_health import tool_health

NOW = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("sentence", "code"),
    [
        ("its waveforms have stopped coming", WhyBlind.SILENT),
        ("the signal is unlike any that the model was trained on", WhyBlind.FOREIGN),
        ("no model has been trained", WhyBlind.FAILED),
    ],
)
def test_a_reason_that_was_stored_as_a_sentence_gets_a_code_and_keeps_its_words(
    sql, sentence, code
):
    key, times = {"machine": "mill", "tool": "T1"}, dict.fromkeys(("since", "time"), str(NOW))
    record = key | times | {"belief": {"state": "good", "confidence": 0.9, "blind": sentence}}
    sql.execute(tables.cutter_states.insert().values(**key, record=record))

    state = cutter_states.find(sql, "mill", "T1", NOW)
    assert state.belief.blind.code is code
    cutter_states.save(sql, state)
    assert cutter_states.select(sql, NOW) == [state]
    assert tool_health(sql, NOW)[0].cutter.reason == sentence
