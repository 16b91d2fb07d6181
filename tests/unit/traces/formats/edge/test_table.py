"""Sinumerik Edge recordings, and chains of them."""

import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.cli.naming import Named
from cutwatch.errors import InputError
from cutwatch.model.signals import Change
from cutwatch.traces import Run, inspect_trace, read_trace
from unit.traces import exports

CUT = exports.cut()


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
