import numpy as np
import pytest

from cutwatch.cutter.recording import Cutting
from cutwatch.errors import InputError
from cutwatch.traces.runs.cutter_files import read_cutter_list, read_take


def listed(tmp_path, text):
    (tmp_path / "a.csv").touch()
    (tmp_path / "runs.csv").write_text(text)
    return read_cutter_list(tmp_path / "runs.csv", labelled=True)


def test_a_list_as_a_spreadsheet_saves_it(tmp_path):
    (row,) = listed(
        tmp_path, "File;State;Spindle speed (rpm);Feed;Depth\na.csv;Very worn;300;;1,5\n"
    )
    assert (row.state, row.cutting) == ("very_worn", Cutting(spindle_speed=300, depth=1.5))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file\na.csv\n", "needs a column 'state'"),
        ("file,state\na.csv,blunt\n", "'a.csv': the state 'blunt' is not one of"),
        ("file,state,feed\na.csv,good,fast\n", "the feed 'fast' is not a number"),
        ("file,state,depth\na.csv,good,nan\n", "the depth must be above 0"),
        ("file;state;spindle_speed\na.csv;good;2.000\n", "ambiguous"),
        ("file,state,depth (in)\na.csv,good,0.1\n", "must be in mm"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"runs.csv: .*{cause}"):
        listed(tmp_path, text)


def test_a_recording_with_gaps_its_own_speed_and_its_own_tools(tmp_path):
    rows = [n for n in range(1000) if n != 100 and not 500 <= n < 600]
    lines = (f"{n / 6250:.5f},{n},-400,{'A' if n < 800 else 'B'}" for n in rows)
    (tmp_path / "a.csv").write_text("time,spindle_current,spindle_speed,tool\n" + "\n".join(lines))
    take = read_take(tmp_path / "a.csv", Cutting())
    current = take.recording.signals["spindle_current"]
    assert take.recording.rate_hz == pytest.approx(6250)
    assert take.recording.cutting.spindle_speed == 400
    assert current[100] == 100
    assert np.flatnonzero(np.isnan(current)).tolist() == [500, 501, 502]
    assert [(current[rows.start], tool) for rows, tool in take.windows(999)] == [
        (0, "A"),
        (800, "B"),
    ]
