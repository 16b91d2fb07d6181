"""How cuts are named, and which only pass through air."""

import pytest

LATHE = "G21 G18|T0101|G96 S200 M3|F.2|"
MILL = "G21 G17|T1 M6|S3000 M3|F500|G0 X5 Y5 Z2|"


def names(plan):
    return " ".join("air" if cut.in_air else cut.feature for cut in plan.cuts)


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ("G0 X52 Z0|G1 X-1|G0 X52", "facing"),
        ("G0 X52 Z2|G1 Z-1|X-1|Z2", "air facing air"),
        ("G0 X52 Z0|G1 X28|Z3", "facing air"),
        ("G0 X52 Z2|G1 X46|Z-30|X51|G0 Z2", "air turning air"),
        ("G0 X46 Z2|G1 Z-30|X48|Z2|X42|Z-30|G0 X52", "turning air air air turning"),
        ("G0 X46 Z2|G1 Z-30|X50|X52.8 Z-28.6|G0 Z2", "turning air"),
        ("G0 X20 Z2|G1 Z-30|X52|G0 Z2", "turning facing"),
        ("G0 X22 Z2|G1 Z-30|X20|G0 Z2|X200", "boring air"),
        ("G0 X22 Z2|G1 Z-30|G0 Z2|X24|G1 Z-30|G0 Z2", "boring boring"),
        ("G0 X-46 Z2|G1 Z-30|G0 X-50", "turning"),
        ("G0 X52 Z-20|G1 X40|G0 X52", "grooving"),
        ("G0 X52 Z-20|G1 X40|X52", "grooving air"),
        ("G0 X20 Z-10|G1 X26|G0 X20", "grooving"),
        ("G0 X52 Z-20|G1 X-1|G0 Z50", "parting"),
        ("G0 X52 Z0|G1 X-1|G0 Z2|T0202|X52 Z-4|G1 X0|G0 X52", "facing parting"),
        ("G0 X30 Z2|G1 Z-40|G0 X28|Z2|T0202|X52|Z-20|G1 X29|G0 X52", "boring parting"),
        ("G0 X52 Z100|G1 X-1|G0 Z102|X46|G1 Z60|G0 X52", "facing turning"),
        ("G97 S800|G0 X0 Z2|G1 Z-30|Z2", "drilling air"),
        ("G97 S800|G0 X22 Z4|G1 X19|G32 Z-20 F1.5|G0 X22", "air threading"),
        ("M5|G98 F500|G0 X0 Z-20|G1 Z30", "air"),
    ],
)
def test_on_a_lathe(read, moves, expected):
    assert names(read(LATHE + moves)) == expected


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ("G1 Z-9|Z2", "drilling air"),
        ("G1 Z0|X90", "air face"),
        ("G1 Z-3|X90|Z2", "slot slot air"),
        ("G0 Z-3|G1 X50|Y50|X5|Y5", "contour " * 3 + "contour"),
        ("G0 Z-3|G1 X50|Y10|X5|Y15|X50|Y20|X5", "pocket " * 6 + "pocket"),
        ("(Tasche schruppen)|G0 Z-3|G1 X90", "pocket"),
        ("G81 Z-9 R1|X20|G80|X30", "drilling drilling"),
        ("G91 G81 X10 Z-9 R-1 L3", "drilling drilling drilling"),
        ("G84 Z-9 R1", "threading"),
    ],
)
def test_on_a_mill(read, moves, expected):
    assert names(read(MILL + moves)) == expected


def test_a_declared_blank_gives_the_first_depths(read):
    head = 'WORKPIECE(,,,"CYLINDER",192,1.5,-80,-60,50)|DIAMON G96 S200 M4 F.2|'
    plan = read(head + "G0 X54 Z0|G1 X-1|G0 Z2|X45|G1 Z-30|G0 X54", "a.mpf")
    assert [cut.depth_mm for cut in plan.cuts] == [1.5, 2.5]


def test_a_finishing_pass_is_measured_from_what_roughing_left_there(read):
    passes = [(46, -60), (42, -20), (41, -20)]
    moves = "".join(f"G0 X{x} Z2|G1 Z{z}|G0 X52|" for x, z in passes)
    plan = read(f"{LATHE}{moves}G0 Z-21|X45.4|G1 Z-60|G0 X52")
    assert [cut.depth_mm for cut in plan.cuts] == [None, 2, 0.5, 0.3]


def test_a_drilling_cycle_feeds_from_its_clearance_plane(read):
    first, second = read(MILL + "G99 G81 Z-9 R1|X20").cuts
    assert (first.path, second.path) == (((5, 5, 1), (5, 5, -9)), ((20, 5, 1), (20, 5, -9)))


def test_a_contour_with_a_pocket_stays_one_cut(read):
    contour = "N1 G0 X40|G1 Z-5|X30 Z-15|X40 Z-25|N2 X52"
    (cut,) = read(f"{LATHE}G0 X52 Z2|G71 U2 R1|G71 P1 Q2 F.3|{contour}|M30").cuts
    assert (cut.line, cut.cycle, cut.feature, cut.depth_mm) == (7, "G71", "turning", 2)
    assert (cut.feed_mm_rev, cut.path) == (0.3, ())
