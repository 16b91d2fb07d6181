from cutwatch.traces import SignalSummary, Summary, inspect_trace


def test_trace_needs_no_mapping(save):
    text = "Time [ms];X;/Nck/Curr [u1; 4]\n0;1,5;\n2;2;7\n\n4;3;8\n10;4,5;\n"
    assert inspect_trace(save(text)) == Summary(
        format="sinumerik-csv",
        rows=4,
        period_s=0.002,
        gaps=1,
        signals=(
            SignalSummary("Time [ms]", 0, 10, "time", number=1),
            SignalSummary("X", 1.5, 4.5, "x", number=2),
            SignalSummary("/Nck/Curr [u1; 4]", 7, 8, None, number=3),
        ),
    )


def test_table_without_time(save):
    summary = inspect_trace(save("tool,wear\nT1,0.1\n\nT2,\nT3,0.3\n"))
    assert (summary.format, summary.rows, summary.period_s) == ("csv", 3, None)
    assert [(signal.first, signal.last) for signal in summary.signals] == [("T1", "T3"), (0.1, 0.3)]


def test_period_that_cannot_be_monitored_is_still_shown(save):
    assert inspect_trace(save("time,a\n0,1\n0.5,2\n1,3\n")).period_s == 0.5
