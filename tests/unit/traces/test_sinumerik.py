"""Sinumerik Trace XML and Edge JSON, and TNCscope."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.cli.naming import Named
from cutwatch.errors import InputError
from cutwatch.model.signals import Change
from cutwatch.traces import Run, inspect_trace, read_trace
from unit.traces import exports

CUT = exports.cut()
DECLARED = [(f"f{n}", name, 0.002) for n, name in enumerate(exports.SINUMERIK, 1)]
FIRST = 'time="0" f1="1" f2="2" f3="900" f4="5"'


def test_records_left_out_are_filled_in(save):
    path = save(exports.session((DECLARED, [FIRST, 'time="0.006" f4="6"', 'time="0.008" f1="3"'])))
    trace = read_trace(path)
    assert list(trace.signals["spindle_torque"]) == [5, 5, 5, 6, 6]
    assert list(trace.sequence) == [0, 1, 2, 3, 4]
    summary = inspect_trace(path)
    assert (summary.rows, [signal.last for signal in summary.signals]) == (5, [3, 2, 900, 6])


def test_slower_position_glides_and_an_unused_faster_signal_sets_only_inspects_period(save):
    declared = [("f1", "$VA_IM[X1]", 0.004), *DECLARED[1:], ("f5", "Vorschub ä", 0.001)]
    records = [FIRST, *(f'time="{0.004 * n}" f1="{1 + n}"' for n in range(1, 5))]
    path = save(exports.session((declared, records)).encode("latin-1"))
    assert list(read_trace(path).signals["x"]) == list(np.arange(1, 5.1, 0.5))
    summary = inspect_trace(path)
    assert (summary.rows, summary.period_s, summary.signals[4].name) == (17, 0.001, "Vorschub ä")


def test_frames_have_a_gap_between_them(save):
    frame = (DECLARED, [FIRST, 'time="0.002" f4="6"'])
    trace = read_trace(save(exports.session(frame, frame)))
    assert list(np.diff(trace.sequence) > 1) == [False, True, False]


def test_numbered_axes_need_a_mapping(save):
    names = [
        f"/Nck/!SD/nckServoData{n}" for n in ("ActPos1stEnc64 [u1, 1]", "ActPos1stEnc64 [u1, 4]")
    ]
    declared = [("f1", names[0], 0.002), ("f2", names[1], 0.002), ("f4", "ActCurr [u1, 4]", 0.002)]
    path = save(exports.session((declared, [FIRST, 'time="0.002" f2="8"'])))
    with pytest.raises(InputError) as error:
        read_trace(path)
    assert f"Candidates for x: '{names[0]}', '{names[1]}'" in str(error.value)
    assert "--map 'spindle_current=ActCurr [u1, 4]'" in str(error.value)
    mapping = {"x": "[u1, 1]", "spindle_angle": "64 [u1, 4]", "spindle_current": "Curr"}
    assert list(read_trace(path, mapping).signals["spindle_speed"]) == [500, 500]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('time="0.002" f4="high"', r"line 10, .*'high' is not a number"),
        ('f4="1"', "line 10: this record has no time"),
        ('time="-1"', "line 10: time runs backwards"),
        ('time="99999"', "past the limit"),
    ],
)
def test_bad_record(save, record, cause):
    with pytest.raises(InputError, match=cause):
        read_trace(save(exports.session((DECLARED, [FIRST, record]))))


def test_operates_table_of_signals_with_semicolons(save):
    text = exports.operate_csv(CUT).replace(",", ";").replace(".", ",")
    path = save(text.replace("$VA_IM[Z1]", "/Nck/!SD/nckServoDataActPos1stEnc64 [u1; 3]"))
    assert inspect_trace(path).signals[2].name == "/Nck/!SD/nckServoDataActPos1stEnc64 [u1; 3]"
    assert list(read_trace(path, {"z": "f2\\s7"}).signals["z"]) == list(CUT["z"])


def test_edge_counter_wraps_and_jumps(save):
    document = exports.edge_document(CUT, first_cycle=2**31 - 10, block=20)
    del document["Payload"][1]
    document["Payload"].append(document["Payload"][-1])
    path = save(json.dumps(document))
    assert list(read_trace(path).sequence) == [*range(20), *range(40, 60)]
    assert (inspect_trace(path).rows, inspect_trace(path).gaps) == (40, 1)


def test_edge_08_repeats_names_and_has_absent_axes(save):
    document = exports.edge_document(CUT)
    listed = document["Header"]["SignalListHFData"]
    for signal in listed:
        signal["Name"] = signal["Address"].partition("|")[0]
    listed.append({"Name": "ENC_POS", "Axis": None, "Address": "ENC_POS|2"})
    for item in document["Payload"]:
        item["HFData"] = [[*row, None] for row in item["HFData"]]
    path = save(json.dumps(document))
    assert list(read_trace(path).signals["x"]) == list(CUT["x"])
    assert inspect_trace(path).signals[-1].first is None


def test_edge_events_hold_from_the_next_cycle(save):
    def block(cycle, code, tool, channel=1):
        event = {"HFProbeCounter": cycle, "Channel": channel, "GCode": code, "ActiveTool": tool}
        return {"HFBlockEvent": event}

    def call(cycle, path):
        return {"HFCallEvent": {"HFProbeCounter": cycle, "Channel": 1, "Path": path}}

    document = exports.edge_document(CUT, first_cycle=100)
    document["Payload"][:0] = [call(7, "/_N_MPF_DIR/_N_SHAFT_MPF"), block(7, "N10 G0", "3")]
    document["Payload"] += [
        block(119, "N20 G1 X[1", 3),
        block(125, "N99", 9, channel=2),
        call(129, "/_N_CST_DIR/_N_CYCLE95_SPF"),
        block(139, "N5000 M6", 4),
    ]
    assert read_trace(save(json.dumps(document))).changes == (
        Change(0, "SHAFT.MPF", 10, "3"),
        Change(20, block=20),
        Change(40, tool="4"),
    )


def test_edge_mapping_one_signal_moves_the_whole_spindle(save, caplog):
    document = exports.edge_document(CUT)
    for address in ("ENC_POS|7", "CURRENT|7"):
        document["Header"]["SignalListHFData"].append({"Axis": "SP2", "Address": address})
    for item in document["Payload"]:
        item["HFData"] = [[*row, row[0] * 48, 7] for row in item["HFData"]]
    path = save(json.dumps(document))
    assert read_trace(path).load_role == "spindle_torque"
    assert "of the spindles, SP1 is spindle 1, SP2 is spindle 2" in caplog.text
    trace = read_trace(path, {"spindle_current": "CURRENT|SP2"})
    assert (trace.load_role, trace.signals["spindle_speed"][5]) == ("spindle_current", 1000)


@pytest.fixture
def chain(save):
    document, names = exports.edge_document(CUT, block=20), [None, "c.json", "a.json", "b.json"]
    paths = []
    for at, item in enumerate(document["Payload"]):
        # The last file points back at the first, and through a folder.
        links = {"Previous": names[at], "Next": [*names, "../c.json"][at + 2]}
        part = document | {"Payload": [item], "Footer": {"FilePathChain": links}}
        paths.append(save(json.dumps(part), names[at + 1]))
    return paths


def test_any_file_of_a_chain_gives_the_recording(chain):
    for path in chain:
        assert list(read_trace(path).signals["x"]) == list(CUT["x"])
    assert (inspect_trace(chain[0]).rows, len(read_trace(chain[1], chain=False))) == (60, 20)


def test_naming_every_file_of_a_chain_takes_the_recording_once(chain, save):
    other = save(exports.csv(CUT))
    given = [Run(file, "M") for file in (chain[1], other, chain[0], chain[2], other)]
    given.append(Run(chain[0], "another machine"))
    assert Named(given, {}, None).runs == [given[index] for index in (0, 1, 4, 5)]


def test_check_gives_each_file_of_a_chain_its_line(chain, tmp_path):
    command = ["check", "--home", str(tmp_path / "home"), "--machine", "M", *map(str, chain)]
    lines = CliRunner().invoke(main, [*command, "--json"]).stdout.splitlines()
    assert [json.loads(line)["file"] for line in lines] == list(map(str, chain))
    assert CliRunner().invoke(main, command).stdout.count("judged with") == 2


def test_chain_with_a_file_missing_or_truncated(chain, caplog):
    chain[2].write_bytes(chain[2].read_bytes()[:600])
    with pytest.raises(InputError, match=r"b\.json: line 1: .*truncated"):
        read_trace(chain[0])
    chain[2].unlink()
    assert len(read_trace(chain[0])) == 40
    assert "'b.json', a part of this recording, is not beside it" in caplog.text


def test_edge_row_of_another_width(save):
    document = exports.edge_document(CUT)
    document["Payload"][1]["HFData"][3].pop()
    with pytest.raises(InputError, match="item 2 of the Payload: a row of HFData has 4 values"):
        read_trace(save(json.dumps(document)))


def test_tncscope_units_columns_and_bits(save):
    text = exports.tncscope(CUT).replace("%DIMENSION=mm", "%DIMENSION=µm", 1)
    logic = "%[CURVE5]\r\n%NAME=M8\r\n%COLUMN=3\r\n%BIT=1\r\n%[DATA]"
    trace = read_trace(save(text.replace("%[DATA]", logic).encode("latin-1")), {"cut_signal": "M8"})
    assert trace.signals["x"] == pytest.approx(CUT["x"] / 1000)
    assert set(trace.signals["cut_signal"]) == {1250 >> 1 & 1}


def test_tncscope_cut_at_a_lines_end(save):
    with pytest.raises(InputError, match="after 59 of the 60 rows"):
        read_trace(save(exports.tncscope(CUT).rsplit("\r\n", 2)[0]))
