"""What an operator reads in an alarm, and what a subscriber filters it by."""

import pytest

from cutwatch.model.alarm import finding_fields
from cutwatch.model.cut import Signature, name_of_cut
from cutwatch.model.findings import Finding, FindingKind, describe_alarm


def finding(kind, severity="critical", **fields):
    usual = {"signal": "spindle_torque", "value": 1.24, "limit": 8.0, "path": 12.34}
    when = {"time_s": 2.0, "sequence": 250}
    return Finding(
        kind=FindingKind(kind), detector="steps", severity=severity, **when, **usual | fields
    )


CAUSES = [
    ("load_fell", "critical", "load_fell", "breakage", "probably broke"),
    ("load_fell", "warning", "load_fell", "unknown", "cut unusually"),
    ("load_collapsed", "critical", "load_fell", "breakage", "probably broke"),
    ("load_spiked", "critical", "load_rose", "breakage", "probably broke"),
    ("load_rose", "warning", "load_rose", "overload", "is overloaded"),
    ("thrust_rose", "warning", "load_rose", "chipping", "probably chipped"),
    ("over_fixed_limit", "critical", "load_rose", "overload", "is overloaded"),
    ("load_in_rapid", "critical", "collision", "collision", "probably crashed"),
    (
        "load_absent",
        "critical",
        "load_fell",
        "no_contact",
        "cut nothing, so it or the part is probably missing",
    ),
]


@pytest.mark.parametrize(("seen", "severity", "kind", "cause", "words"), CAUSES)
def test_an_alarm_begins_with_its_likely_cause(seen, severity, kind, cause, words):
    fields = finding_fields((finding(seen, severity),), "DRILL3")

    assert (fields["kind"], fields["cause"]) == (kind, cause)
    assert fields["message"].startswith(f"DRILL3 {words}: ")


def test_every_kind_of_finding_has_its_words_tried():
    assert {each[0] for each in CAUSES} == set(FindingKind)


def test_an_escalated_alarm_has_the_last_cause_and_tells_all_in_order():
    chipped = finding("thrust_rose", "warning", signal="z_current", value=3.1, limit=2.5, path=4.0)

    fields = finding_fields((chipped, finding("load_fell")), "DRILL3", "peck 2")

    assert (fields["cause"], fields["escalated"]) == ("breakage", True)
    assert fields["message"] == (
        "DRILL3 probably broke in peck 2: thrust rose to 3.1 A on Z (limit 2.5), 4.0 mm into the "
        "cut; then load fell to 1.2 Nm (limit 8.0), 12.3 mm into the cut"
    )


@pytest.mark.parametrize(("tool", "name"), [(None, "the tool"), ("7", "tool 7"), ("{T}", "{T}")])
def test_a_tool_is_named_so_that_the_sentence_reads(tool, name):
    assert describe_alarm([finding("load_fell")], tool).startswith(f"{name} probably broke: ")


def test_a_load_has_the_digits_that_tell_it_from_its_limit():
    close = finding("load_rose", value=24.04, limit=24.01)

    assert "24.04 Nm (limit 24.01)" in describe_alarm([close], "ROUGH")


@pytest.mark.parametrize(
    ("number", "x", "name"), [(1, 20, ""), (2, 20, "pass 2"), (3, 0, "peck 3"), (100, 20, "")]
)
def test_a_cut_is_named_as_an_operator_counts_it(number, x, name):
    along_z = Signature(start=(x, 0, 2), direction=(0, 0, -1), feed_mm_rev=0.1, speed_rpm=1000)

    assert name_of_cut(number, along_z) == name
