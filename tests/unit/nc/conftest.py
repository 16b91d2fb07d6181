from pathlib import Path

import pytest

from cutwatch.nc import read_program


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def read():
    """Plans blocks parted by "|". Keyword arguments are the subprograms beside them."""

    def plan(blocks, name="part.nc", **subprograms):
        texts = {key: text.replace("|", "\n") for key, text in subprograms.items()}
        return read_program(blocks.replace("|", "\n"), name, texts.get)

    return plan


@pytest.fixture(scope="session")
def rows():
    """Line, feature, tool, feed, cutting speed and depth of each cut that meets the part."""

    def rounded(value):
        return value and round(value, 3)

    return lambda plan: [
        (
            cut.line,
            cut.feature,
            cut.tool,
            *map(rounded, (cut.feed_mm_rev, cut.cutting_speed_m_min, cut.depth_mm)),
        )
        for cut in plan.cuts
        if not cut.in_air
    ]
