"""Further spindles and channels in the formats that describe their signals."""

import json

import polars as pl
import pytest

from cutwatch.model.signals import Change
from cutwatch.traces import read_trace
from unit.traces import exports

CUT = exports.cut()
MAIN = dict(zip(exports.SINUMERIK, (1.0, 2.0, 900.0, 3.0), strict=True))
LOWER = {"$VA_IM[X2]": 4.0, "$VA_IM[Z2]": 5.0, "$AA_CURR[Z2]": 6.0}
TOOLS = {"/Channel/State/actTNumber[u2]": 22, "/Channel/State/actTNumber[u1]": 11}


def spindle(number):
    return {f"$AA_S[{number}]": 100.0 * number, f"$AA_LOAD[SP{number}]": 10.0 * number}


def firsts(trace):
    return {role: values[0] for role, values in trace.signals.items()}


@pytest.fixture(params=["csv", "xml"])
def sinumerik(request, save):
    def read(signals, mapping=()):
        mapping = dict(mapping)
        if request.param == "csv":
            return read_trace(
                save(pl.DataFrame({"time": [0.0, 0.002], **signals}).write_csv()), mapping
            )
        declared = [(f"f{n}", name, 0.002) for n, name in enumerate(signals)]
        values = " ".join(f'f{n}="{value}"' for n, value in enumerate(signals.values()))
        text = exports.session((declared, [f'time="0" {values}', 'time="0.002"']))
        return read_trace(save(text), mapping)

    return read


def test_a_channel_that_reports_gets_the_axes_with_its_number(sinumerik):
    trace = sinumerik(MAIN | LOWER | TOOLS)
    assert firsts(trace).items() >= {"x": 1, "c2_x": 4, "c2_z": 5, "c2_z_current": 6}.items()
    assert trace.changes == (Change(0, tool="11"), Change(0, tool="22", channel=2))


def test_axes_alone_make_no_channel_until_one_is_mapped(sinumerik, caplog):
    assert "c2_z" not in sinumerik(MAIN | LOWER).signals
    assert "no role has the axes X2, Z2" in caplog.text
    mapped = firsts(sinumerik(MAIN | LOWER, {"c2_x": "IM[X2]"}))
    assert (mapped["c2_z"], mapped["c2_z_current"]) == (5, 6)


def test_a_second_turret_that_is_mapped_as_the_first_brings_its_own_tool(sinumerik):
    trace = sinumerik(MAIN | LOWER | TOOLS, {"x": "IM[X2]", "z": "IM[Z2]"})
    assert (firsts(trace)["z_current"], trace.changes) == (6, (Change(0, tool="22"),))


def test_spindles_keep_their_numbers_so_that_the_master_spindles_holds(sinumerik):
    trace = sinumerik(MAIN | spindle(3) | {"$AC_MSNUM": 3})
    assert (firsts(trace)["spindle3_load"], trace.changes) == (30, (Change(0, spindle=3),))


def test_spindles_beyond_four_take_the_free_numbers_and_the_last_is_left_out(sinumerik, caplog):
    trace = sinumerik(MAIN | spindle(3) | spindle(5) | spindle(6) | spindle(7) | {"$AC_MSNUM": 5})
    assert [firsts(trace)[f"spindle{n}_load"] for n in (2, 3, 4)] == [50, 30, 60]
    assert "SP5 is spindle 2, SP6 is spindle 4, SP7 has no role" in caplog.text
    assert trace.changes == ()


def test_each_edge_channels_events_are_its_own(save):
    document = exports.edge_document(CUT)
    document["Header"]["SignalListHFData"].append({"Axis": "Z2", "Address": "ENC_POS|8"})
    for item in document["Payload"]:
        item["HFData"] = [[*row, 7] for row in item["HFData"]]
    document["Payload"] += [
        {"HFCallEvent": {"HFProbeCounter": 1, "Channel": 2, "Path": "/_N_CST_DIR/_N_CYCLE83_SPF"}},
        {"HFBlockEvent": {"HFProbeCounter": 4, "Channel": 2, "GCode": "N9000", "ActiveTool": 22}},
        {"HFBlockEvent": {"HFProbeCounter": 9, "Channel": 1, "GCode": "N10", "ActiveTool": 11}},
    ]
    trace = read_trace(save(json.dumps(document)))
    assert firsts(trace)["c2_z"] == 7
    assert trace.changes == (Change(5, tool="22", channel=2), Change(10, block=10, tool="11"))


def test_a_tncscope_curve_of_an_axiss_torque_or_a_second_spindle(save):
    text = exports.tncscope(CUT)
    for n, (kind, axis, unit, column) in enumerate(
        [("M ist", "Z", "Nm", 1), ("v ist", "S2", "1/s", 2), ("I ist", "S2", "A", 1)], 5
    ):
        curve = f"%[CURVE{n}]\n%CHANNELTYPE={kind}\n%AXISTYPE={axis}\n%DIMENSION={unit}\n"
        text = text.replace("%[DATA]", f"{curve}%COLUMN={column}\n%[DATA]")
    found = firsts(read_trace(save(text)))
    assert (found["z_torque"], found["spindle2_speed"], found["spindle2_current"]) == (40, 150, 40)
    assert found["z"] == 2.5


# Each component's kind, name and id, and each of its items' name, type and value.
TWO_PATHS = [
    ("Linear", "X", "x", [("Xabs", "POSITION", "1"), ("Xload", "LOAD", "2")]),
    (
        "Rotary",
        "C",
        "c",
        [("Cload", "LOAD", "3"), ("Sload", "LOAD", "4"), ("Srpm", "ROTARY_VELOCITY", "5")],
    ),
    ("Rotary", "C", "c2", [("S2load", "LOAD", "6"), ("S2rpm", "ROTARY_VELOCITY", "7")]),
    ("Path", "path2", "p2", [("T2", "TOOL_NUMBER", "22"), ("P2", "PATH_POSITION", "8 9 10")]),
    ("Path", "path", "p1", [("T1", "TOOL_NUMBER", "11")]),
]


def log_and_devices(save):
    components = "".join(
        f'<{kind} id="{key}" name="{name}"><DataItems>'
        + "".join(
            f'<DataItem id="{item}" type="{type}" '
            f'category="{"EVENT" if type == "TOOL_NUMBER" else "SAMPLE"}"/>'
            for item, type, _ in items
        )
        + f"</DataItems></{kind}>"
        for kind, name, key, items in TWO_PATHS
    )
    save(f'<MTConnectDevices><Device name="m">{components}</Device></MTConnectDevices>', "d.xml")
    pairs = "|".join(f"{item}|{value}" for *_, items in TWO_PATHS for item, _, value in items)
    return save("".join(f"{exports.stamp(row)}|{pairs}\n" for row in range(9)))


def streams_document(save, order=TWO_PATHS):
    def observations(item, type, value):
        tag, group = type.title().replace("_", ""), "Events" if "TOOL" in type else "Samples"
        stamps = map(exports.stamp, range(9))
        each = (f'<{tag} dataItemId="{item}" timestamp="{at}">{value}</{tag}>' for at in stamps)
        return f"<{group}>{''.join(each)}</{group}>"

    components = "".join(
        f'<ComponentStream component="{kind}" name="{name}" componentId="{key}">'
        + "".join(observations(*item) for item in items)
        + "</ComponentStream>"
        for kind, name, key, items in order
    )
    return save(f"<MTConnectStreams><DeviceStream>{components}</DeviceStream></MTConnectStreams>")


def sub_spindle_first(save):
    return streams_document(save, TWO_PATHS[::-1])


@pytest.mark.parametrize("write", [log_and_devices, streams_document, sub_spindle_first])
def test_mtconnect_paths_and_two_spindles_of_one_name(save, caplog, write):
    trace = read_trace(write(save))
    assert firsts(trace) == {
        "x": 1,
        "x_load": 2,
        "spindle_load": 4,
        "spindle_speed": 5,
        "spindle2_load": 6,
        "spindle2_speed": 7,
        "c2_x": 8,
        "c2_y": 9,
        "c2_z": 10,
    }
    assert trace.changes == (Change(0, tool="11"), Change(0, tool="22", channel=2))
    assert "spindle_load is 'Sload', but could be 'Cload'" in caplog.text
    caplog.clear()
    assert firsts(read_trace(write(save), {"spindle_load": "Cload"}))["spindle_load"] == 3
    assert "could be" not in caplog.text
