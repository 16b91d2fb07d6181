"""Modal state and geometry."""

import math

import pytest
from pytest import approx  # noqa: PT013

from cutwatch.nc.iso import grammar as iso
from cutwatch.nc.parsing.syntax import parsed_code, plain_code
from cutwatch.nc.sinumerik import grammar as sinumerik

FANUC = "G21 G18|T0101|G97 S1000 M3|G0 X40 Z2|"
SINUMERIK = "G18 DIAMON|T1 D1|G97 S1000 M3|G0 X40 Z2|"


@pytest.mark.parametrize(
    "program",
    [
        FANUC + "G1 X50 Z-8 F.2",
        FANUC + "G1 U10 W-10 F.2",
        FANUC + "G98|G1 X50 Z-8 F200",
        FANUC + "G1 X50 Z-8 F200",
        FANUC + "G1 Z-8 ,A153.434949 F.2",
        FANUC + "G91 G95|G1 X10 Z-10 F.2",
        FANUC + "G20|G1 X[50/25.4] Z-[8/25.4] F[.2/25.4]",
        FANUC + "G52 Z-3|G1 X50 Z-5 F.2",
        SINUMERIK + "G1 X=IC(10) Z=IC(-10) F.2",
        SINUMERIK + "G91 G1 X=AC(50) Z-10 F.2",
        SINUMERIK + "DIAMOF|G1 X25 Z-8 F.2",
        SINUMERIK + "DIAM90|G91 G1 X5 Z-10 F.2",
        SINUMERIK + "G70 G1 X=50/25.4 Z=-8/25.4 F.2",
        SINUMERIK + "G700 G1 X=50/25.4 Z=-8/25.4 F=.2/25.4",
        SINUMERIK + "G94 G1 X50 ANG=ATAN2(5,-10) F200",
        SINUMERIK + "TRANS Z-1|ATRANS Z-2|G1 X50 Z-5 F.2",
        "G21 G18 G8|S1000 M3|G0 X20 Z2|G1 X25 Z-8 F200",
        "G21 G18 G7 G95|S1000 M3|G0 X40 Z2|G1 X50 Z-8 F.2",
    ],
)
def test_one_taper_in_many_spellings(read, program):
    (cut,) = read(program).cuts
    assert [*cut.path[0], *cut.path[1]] == approx([20, 0, 2, 25, 0, -8])
    assert (cut.feature, cut.feed_mm_rev, cut.feed_mm_min) == ("contour", 0.2, 200)
    assert cut.cutting_speed_m_min == approx(40 * math.pi)
    assert cut.duration_s == approx(math.hypot(5, 10) * 0.3)


@pytest.mark.parametrize(
    "program",
    [
        FANUC + "G1 Z-5 F.2|G2 X50 Z-10 R5|G1 X60",
        FANUC + "G1 Z-5 F.2|G2 X50 Z-10 I5|G1 X60",
        FANUC + "G1 Z-10 ,R5 F.2|X60",
        FANUC + "G1 Z-10 R5 F.2|X60",
        SINUMERIK + "G1 Z-5 F.2|G2 X50 Z-10 CR=5|G1 X60",
        SINUMERIK + "G1 Z-5 F.2|G2 X50 Z-10 I=AC(50) K=AC(-5)|G1 X60",
        SINUMERIK + "G1 Z-10 RND=5 F.2|X60",
        SINUMERIK + "G1 ANG=180 RND=5 F.2|X60 Z-10 ANG=90",
    ],
)
def test_one_fillet_in_many_spellings(read, program):
    (cut,) = read(program).cuts
    assert cut.length_mm == approx(7 + 2.5 * math.pi + 5, abs=0.01)
    assert [math.dist(point, (25, 0, -5)) for point in cut.path[1:-1]] == approx(
        [5] * (len(cut.path) - 2)
    )


@pytest.mark.parametrize(
    ("head", "word"),
    [(FANUC, ",C2"), (FANUC, "I2"), (SINUMERIK, "CHR=2"), (SINUMERIK, "CHF=SQRT(8)")],
)
def test_a_chamfer_joins_two_moves_into_one_cut(read, head, word):
    (cut,) = read(f"{head}G1 Z-10 {word} F.2|X60").cuts
    assert [v for x, _, z in cut.path for v in (x, z)] == approx([20, 2, 20, -8, 22, -10, 30, -10])


@pytest.mark.parametrize(
    ("arc", "length"),
    [("G3 X0 Y10 R10", 5), ("G3 X0 Y10 R-10", 15), ("G2 I-10", 20), ("G19 G2 Y20 J10", 10)],
)
def test_arcs_on_a_mill(read, arc, length):
    (cut,) = read(f"G21 G17|G0 X10 Y1 Z0|Y0|F100 {arc}").cuts
    assert cut.length_mm == approx(length * math.pi, rel=1e-3)


@pytest.mark.parametrize(
    ("between", "count"),
    [("M8", 1), ("G4 U1", 1), ("M5|M3", 2), ("T0202", 2), ("G0 U1", 2), ("G1 Z-11 ,A115", 1)],
)
def test_what_ends_a_cut(read, between, count):
    assert len(read(f"{FANUC}G1 Z-10 F.2|{between}|G1 W-10").cuts) == count


def test_a_sharp_corner_ends_a_cut_and_block_numbers_follow(read):
    first, second = read(f"{FANUC}N5 G1 Z-10 F.2|N6 Z-20|N7 Z-23 ,A105").cuts
    assert (first.blocks, first.first_after_rapid) == ((5, 6), True)
    assert (second.block, second.first_after_rapid) == (7, False)


@pytest.mark.parametrize(
    "head",
    ["G21|G50 S2000|G96 S200 M3", "DIAMON|G96 S200 LIMS=2000 M4", "G7 G95 G96 D2000 S200 M3"],
)
def test_facing_time_follows_the_speed_up_to_its_limit(read, head):
    (cut,) = read(f"{head}|G0 X100 Z0|G1 X0 F.2").cuts
    rpm = [min(200_000 / (math.tau * (step + 0.5) / 100), 2000) for step in range(5000)]
    assert cut.duration_s == approx(sum(0.01 / 0.2 / speed * 60 for speed in rpm), rel=1e-4)
    assert (cut.speed_rpm, cut.speed_limit_rpm) == (approx(2000 / math.pi), 2000)


@pytest.mark.parametrize("program", [FANUC + "G28 U0", FANUC + "G53 X0", SINUMERIK + "SUPA X300"])
def test_after_a_move_in_machine_coordinates_only_the_step_is_known(read, program):
    (cut,) = read(program + "|G1 Z-8 F.2").cuts
    assert (cut.feature, cut.path, cut.length_mm) == ("turning", (), 10)
    assert cut.cutting_speed_m_min is None
    assert cut.unknown[0].startswith("line 5: ")


@pytest.mark.parametrize("word", ["ROT RPL=30", "MIRROR Z0", "TRANSMIT"])
def test_a_transformed_path_is_unknown(read, word):
    (cut,) = read(f"{SINUMERIK}{word}|G1 Z-8 F.2").cuts
    assert (cut.path, cut.feed_mm_rev) == ((), 0.2)
    assert cut.unknown[0].startswith("line 5: ")


@pytest.mark.parametrize("grammar", [iso, sinumerik])
@pytest.mark.parametrize("text", ["G1X-.5Z+3.F0.2", "G96S200M3M8", "G2X1E2I0K-1", "T0101", ""])
def test_the_fast_path_agrees_with_the_grammar(grammar, text):
    assert plain_code(text) == parsed_code(grammar.parser(), text)
