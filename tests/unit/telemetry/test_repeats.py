import logging

from cutwatch.telemetry.repeats import WINDOW_S, Repeats


def test_a_line_passes_once_in_each_window_and_hides_no_other():
    repeats = Repeats()

    def passes(seconds, text):
        return repeats.filter(logging.makeLogRecord({"msg": text, "created": 1000 + seconds}))

    assert passes(0, "broker 1 refused (after 0ms)")
    assert not passes(1, "broker 1 refused (after 12ms)")
    assert passes(2, "broker 2 refused (after 0ms)")
    assert passes(WINDOW_S, "broker 1 refused (after 0ms)")
