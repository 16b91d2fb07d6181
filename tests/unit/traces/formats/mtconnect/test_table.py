import numpy as np
import pytest

from cutwatch.errors import InputError
from cutwatch.model.signals import Change
from cutwatch.traces import inspect_trace, read_trace
from cutwatch.traces.formats import safe_xml
from cutwatch.traces.formats.mtconnect import devices as mtconnect
from unit.traces import exports
from unit.traces.exports import stamp

CUT = exports.cut()
LOG = exports.shdr(CUT)


@pytest.fixture
def described(save):
    """Saves a log, with a devices file beside it."""

    def described(log, devices=exports.DEVICES):
        save(devices, "machine.xml")
        return save(log, "adapter.log")

    return described


def test_without_devices_the_message_has_the_line_to_paste(save):
    line = "--map spindle_speed=Srpm --map spindle_torque=Storque --map x=Xact"
    with pytest.raises(InputError, match=line):
        read_trace(save(LOG))
    trace = read_trace(save(LOG), dict(pair.split("=") for pair in line.split()[1::2]))
    assert list(trace.signals["x"]) == list(CUT["x"])


def test_devices_of_another_machine_are_not_used(described):
    path = described(LOG, exports.DEVICES.replace('name="S', 'name="T').replace('"Zact"', '"W"'))
    assert {signal.role for signal in inspect_trace(path).signals} == {None}


def test_an_adapters_units_are_native_and_an_agents_are_not(described):
    native = 'units="MILLIMETER" nativeUnits="INCH" nativeScale="10"'
    devices = exports.DEVICES.replace('units="MILLIMETER"', native)
    assert read_trace(described(LOG, devices)).signals["x"] == pytest.approx(CUT["x"] * 2.54)
    assert list(read_trace(described(exports.streams(CUT), devices)).signals["x"]) == list(CUT["x"])


def test_lines_that_are_not_plain_pairs(save):
    lines = [
        "* shdrVersion: 2",
        f"{stamp(0)}|system|FAULT|E12|1|HIGH|Too hot",
        f"{stamp(0)}|coolant|UNAVAILABLE||||",
        f"{stamp(0)}|msg|2001|Change inserts",
        f"{stamp(-9999)}|@ASSET@|7|CuttingTool|--multiline--A",
        f"{stamp(1)}|hidden|1",
        "--multiline--A",
        f'{stamp(1)}@0.5|path|1 2 3|note|"a\\|b"|a|UNAVAILABLE',
        f"{stamp(2)}|wave|3|100|4 5 6",
        "|a|7",
    ]
    signals = inspect_trace(save("\n".join(lines))).signals
    assert {signal.name: (signal.first, signal.last) for signal in signals} == {
        "msg": ("Change inserts", "Change inserts"),
        "path": ("1 2 3", "1 2 3"),
        "note": ("a\\|b", "a\\|b"),
        "a": (7, 7),
        "wave": (4, 6),
    }


def test_events_become_changes_and_unavailable_is_missing(described):
    log = LOG.replace(f"{stamp(3)}|", f"{stamp(3)}|Tnum|6|Blk|N40 G1 X0|Zact|UNAVAILABLE|")
    trace = read_trace(described(log.replace(f"{stamp(5)}|", f"{stamp(5)}|Zact|3|")))
    assert trace.changes == (Change(3, block=40, tool="6"),)
    assert trace.signals["z"][2:6] == pytest.approx([2.5, np.nan, np.nan, 3], nan_ok=True)


def test_unchanged_rows_are_filled_in_and_a_reset_is_a_gap(described):
    lines = LOG.splitlines(True)
    later = LOG.replace("T07:", "T09:")
    trace = read_trace(described(later + "".join(lines[:3] + lines[6:])))
    assert list(np.flatnonzero(np.diff(trace.sequence) > 1)) == [59]
    assert list(trace.signals["spindle_torque"][62:66]) == [CUT["spindle_torque"][2]] * 4


def test_time_series_end_at_their_time_and_positions_glide_between_polls(described):
    torque = CUT["spindle_torque"]
    log = f"{stamp(0)}|Srpm|900|Zact|1|Xact|0\n" + "".join(
        f"{stamp(row + 9 + 0.7 * (row == 20))}|Storque|10|125|"
        f"{' '.join(map(str, torque[row : row + 10]))}\n{stamp(row + 10)}|Xact|{row + 10}\n"
        for row in range(0, 60, 10)
    )
    trace = read_trace(described(log))
    assert (trace.period_s, list(trace.signals["spindle_torque"][:60])) == (0.008, list(torque))
    assert trace.signals["x"] == pytest.approx(np.arange(61), abs=0.01)


@pytest.mark.parametrize(("rise", "period_s"), [(1, 0.008), (1.3, 0.5)])
def test_a_steady_load_has_its_sweeps_rate_and_a_slow_one_its_own(described, rise, period_s):
    signals = exports.cut(600)
    signals["spindle_torque"] = np.arange(600) // 60 * rise
    log = "".join(exports.shdr(signals).splitlines(True)[:-1])
    assert read_trace(described(log)).period_s == period_s


@pytest.mark.parametrize("ahead_rows", [2500, -2500])
def test_a_drop_that_the_agent_stamps_by_its_own_clock_costs_only_its_time(save, ahead_rows):
    items = {"Position": "z", "RotaryVelocity": "s", "Load": "l"}
    sent = [("s", 0, 900)]
    for row in range(100):
        sent += [("z", row, row), ("l", row, row % 7)] if not 40 <= row < 50 else []
        sent += [(key, row + ahead_rows, "UNAVAILABLE") for key in "zsl"] if row == 40 else []
        sent += [("s", row, 900)] if row == 50 else []
    own = {
        key: "".join(
            f'<{tag} dataItemId="{key}" sequence="{n}" timestamp="{stamp(row)}">{value}</{tag}>'
            for n, (item, row, value) in enumerate(sent)
            if item == key
        )
        for tag, key in items.items()
    }
    streams = (
        f'<ComponentStream component="{kind}" name="{name}"><Samples>{text}</Samples>'
        "</ComponentStream>"
        for kind, name, text in (("Linear", "Z", own["z"]), ("Rotary", "C", own["s"] + own["l"]))
    )
    text = f"<MTConnectStreams><DeviceStream>{''.join(streams)}</DeviceStream></MTConnectStreams>"

    trace = read_trace(save(text))

    assert len(trace) == 100
    missing = np.flatnonzero(np.isnan(trace.signals["spindle_speed"]))
    assert set() < set(missing) <= set(range(40, 50))


def test_text_in_a_sample(described):
    with pytest.raises(InputError, match="line 1, 'Zact': '2,5' is not a number"):
        read_trace(described(LOG.replace("2.5", "2,5")))


def test_two_devices_in_one_document_are_not_mixed(save):
    text = exports.streams(CUT)
    device = text[text.index("<DeviceStream") : text.index("</Streams>")]
    other = device.replace("lathe", "mill").replace("_id", "_2")
    with pytest.raises(InputError, match="'lathe:Xact'"):
        read_trace(save(text.replace(device, device + other)))


def test_devices_document(save):
    summary = inspect_trace(save(exports.DEVICES))
    assert (summary.format, summary.rows) == ("mtconnect-devices", 0)
    roles = {signal.name: signal.role for signal in summary.signals}
    assert (roles["Xact"], roles["Xcom"], roles["Tnum"]) == ("x", None, "tool")


def test_a_paths_position_stands_in_for_an_axis_without_its_own():
    vector = '<DataItem id="pos" category="SAMPLE" type="PATH_POSITION" units="MILLIMETER_3D"/>'
    text = exports.DEVICES.replace('<DataItem id="t"', vector + '<DataItem id="t"')
    roles = mtconnect.roles(mtconnect.read_devices(safe_xml.parse(text.encode()))[0])
    assert (roles["x"].item.name, roles["y"].value("1 2 3")) == ("Xact", 2)


@pytest.mark.parametrize("chunk_bytes", [100, 107, 2**16])
def test_documents_of_a_streaming_request(save, monkeypatch, chunk_bytes):
    monkeypatch.setattr("cutwatch.traces.files._CHUNK_BYTES", chunk_bytes)
    text = exports.streams(CUT)
    part = '--b0\r\nContent-type: text/xml\r\n\r\n<?xml version="1.0"?>\n'
    saved = "".join(part + text.replace("T07:", f"T0{hour}:") for hour in (7, 8, 9))
    assert list(read_trace(save(saved + "--b0--")).signals["x"]) == list(CUT["x"]) * 3
    with pytest.raises(InputError, match=r"document 3, line \d+: .*truncated"):
        read_trace(save(saved[:-100]))


@pytest.mark.parametrize(("other", "gaps"), [("", 1), ("|coolant|20", 0)])
def test_a_standstill_is_a_gap_only_if_the_source_falls_silent(described, other, gaps):
    idle = "".join(f"{stamp(row)}{other}\n" for row in range(500, 7500, 500) if other)
    path = described(LOG + idle + LOG.replace("T07:08", "T07:09"))
    assert (
        inspect_trace(path).gaps == np.count_nonzero(np.diff(read_trace(path).sequence) > 1) == gaps
    )
