"""Real programs. The expected cuts are model-labelled, from the programs' text."""

import pytest
from pytest import approx  # noqa: PT013

from cutwatch.traces.programs import load_plan

INCH = 25.4


@pytest.fixture
def plan_of(shared_data):
    return lambda pattern: load_plan(next((shared_data / "programs").glob(f"*/*{pattern}*")))


def test_every_program_gives_cuts_and_has_no_unread_line(shared_data):
    files = sorted((shared_data / "programs").glob("*/*"))
    assert files
    for file in files:
        plan = load_plan(file)
        assert plan.lathe == ("lathe" in file.parent.name), file
        assert not plan.notes, file
        features = {cut.feature for cut in plan.cuts if not cut.in_air}
        assert features, file
        assert "unknown" not in features, file


@pytest.mark.parametrize(
    ("condition", "data"),
    [
        (1, (0.2, 250, 1)),
        (2, (0.3, 150, 1)),
        (3, (0.2, 150, 1.5)),
        (4, (0.3, 250, 1.5)),
        (5, (0.25, 200, 1.25)),
    ],
)
def test_the_five_facing_programs(shared_data, rows, condition, data):
    plan = load_plan(shared_data / "five-lathes" / "programs" / f"face{condition}.mpf")
    assert len(plan.cuts) == 1
    assert rows(plan) == [(8, "facing", "CNMG120408", *data)]
    assert plan.cuts[0].path == ((31.5, 0, -data[2]), (-0.8, 0, -data[2]))


def test_the_step_shaft_written_pass_by_pass(plan_of, rows):
    assert rows(plan_of("o20013")) == [
        (23, "turning", "1", 0.254, 304.8, None),
        (28, "turning", "1", 0.254, 304.8, 0.508),
        *[(line, "turning", "1", 0.254, 304.8, 0.635) for line in range(33, 219, 5)],
        (239, "contour", "2", 0.127, 304.8, None),
    ]


def test_the_weld_pin(plan_of, rows):
    plan = plan_of("weld_pin")
    assert rows(plan) == [
        # From 1.5 in to the face's centre in steps of 0.1 in, then along the contour.
        *[(23, "turning", "1", 0.254, 274.32, 1.27)] * 15,
        (23, "turning", "1", 0.254, 274.32, 1.143),
        (23, "facing", "1", 0.254, 274.32, None),
        (47, "turning", "1", 0.203, 274.32, 0.127),
        (47, "facing", "1", 0.203, 274.32, None),
        (65, "threading", "3", 1.954, 32.469, 0.274),
        (85, "parting", "12", 0.127, 149.352, None),
    ]
    assert plan.cuts[0].path[-1] == approx((0.7 * INCH, 0, -2.092 * INCH))
    assert plan.cuts[0].speed_limit_rpm == 2500
    assert [cut.line for cut in plan.cuts if cut.in_air] == [23, 47, 83]


def test_the_roughing_of_the_step_shaft_stops_at_each_shoulder(plan_of):
    passes = [cut for cut in plan_of("step_shaft").cuts if cut.feature == "turning"]
    ends = {round(2 * cut.path[0][0] / INCH, 3): cut.path[-1][2] / INCH for cut in passes}
    assert list(ends) == approx([2 - 0.1 * step for step in range(20)])
    expected = {2.0: -1.6, 1.8: -1.5, 1.3: -1.0, 0.8: -0.5, 0.5: -0.45, 0.4: 0.0}
    assert {diameter: ends[diameter] for diameter in expected} == approx(expected, abs=1e-4)


def test_the_threaded_stud_in_inches_and_millimetres(plan_of):
    cuts = plan_of("g76").cuts
    assert [(c.line, c.feature, c.tool, c.feed_mm_min, c.speed_rpm) for c in cuts] == [
        (14, "facing", "1", 101.6, 1200),
        (18, "turning", "1", 127, 1200),
        *[(line, "contour", "1", 50, 1200) for line in (41, 48, 53, 58, 63, 68, 70, 75)],
        (102, "threading", "4", 1016, 800),
        (113, "parting", "9", 5.08, 400),
    ]
    assert [cut.path[0][2] for cut in cuts[2:5]] == approx([2.3, 1.9, 1.5])


def test_the_first_operations_on_the_pawn(plan_of):
    cuts = [cut for cut in plan_of("pawn").cuts if cut.line < 55]
    assert [(cut.line, "air" if cut.in_air else cut.feature) for cut in cuts] == [
        *[(6, "facing"), (7, "air"), (11, "facing"), (12, "air"), (18, "turning"), (21, "air")],
        *[(25, "turning"), (29, "turning"), (30, "air"), (34, "turning"), (38, "turning")],
        *[(43, "turning"), (44, "contour"), (49, "turning"), (53, "contour")],
    ]
    assert cuts[2].depth_mm == 0.488
    assert {cut.depth_mm for cut in cuts if cut.line in (25, 29, 34, 38, 43, 49)} == {1.388}


def test_the_milled_step_block(plan_of):
    cuts = plan_of("step_block").cuts
    assert [cut.line for cut in cuts] == list(range(16, 23))
    assert {(c.feature, c.tool, c.feed_mm_min) for c in cuts} == {("contour", "1", 2743.2)}
    assert [cut.length_mm / INCH for cut in cuts] == approx([0.5, 1.2, 2.6, 3.4, 1.4, 4.6, 1.2])
