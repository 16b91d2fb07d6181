"""docs/parameterisation.mpf, as the project's own reader runs it."""

from pathlib import Path

import pytest

from cutwatch.nc import read_program
from cutwatch.nc.sinumerik.grammar import parse_block

TEXT = (Path(__file__).parents[3] / "docs" / "parameterisation.mpf").read_text()
SET_UP = TEXT.replace("TOP_RPM=0", "TOP_RPM=2000")


def plan_of(main, called=""):
    return read_program(main, "job.mpf", {"IDLE": called}.get)


def test_it_leaves_the_channels_r_parameters_as_they_were():
    settings = "".join(f"R{number}={number + 40}\n" for number in range(100))
    passes = "".join(f"G0 X=R{number} Z0\nG1 Z-5 F0.1\n" for number in range(100))
    main = f"DIAMOF G18 G95 T1\n{settings}IDLE\nG97 S500 M3\n{passes}"

    plan = plan_of(main, SET_UP.replace("M30", "M17"))

    assert [cut.path[0][0] for cut in plan.cuts] == list(range(40, 140))


@pytest.mark.parametrize(("text", "speeds"), [(TEXT, []), (SET_UP, [2000 * 0.4])])
def test_the_spindle_turns_only_once_the_top_speed_is_set(text, speeds):
    head, stop, tail = text.rpartition("M5\n")

    plan = plan_of(f"{head}DIAMOF G95 T1\nG0 X9 Z0\nG1 Z-5 F0.1\n{stop}{tail}")

    assert [cut.speed_rpm for cut in plan.cuts] == speeds
    assert not plan.notes


def test_its_definitions_come_before_every_other_block_as_a_control_demands():
    codes = [parse_block(line).code for line in TEXT.splitlines()]
    verbs = [code.commands[0].verb if code.commands else "words" for code in codes if any(code)]

    assert verbs[:2] == ["define", "define"]
    assert {"define", "assign"}.isdisjoint(verbs[2:])
    assert not any(code.unreadable for code in codes)
