"""A simulated cut, written as each kind of control would export it."""

import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

PERIOD_S = 0.008
START = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)


def cut(rows=60):
    """Signals that every format holds exactly. X stands still for the first ten rows."""
    row = np.arange(rows)
    return {
        "x": 40 - 0.125 * (row - 9).clip(min=0),
        "z": np.full(rows, 2.5),
        "spindle_speed": np.full(rows, 1250.0),
        "spindle_torque": np.random.default_rng(1).integers(0, 999, rows) / 64 + 20 * (row % 2),
    }


def _rows(signals):
    return enumerate(zip(*(values.tolist() for values in signals.values()), strict=True))


def _changed(signals):
    """Each row's values by column, without those that are as before. The last row has all."""
    before, last = {}, len(signals["x"]) - 1
    for row, values in _rows(signals):
        yield row, {c: v for c, v in enumerate(values) if before.get(c) != v or row == last}
        before = dict(enumerate(values))


def _frame(signals):
    return pl.DataFrame({"time": (np.arange(len(signals["x"])) * PERIOD_S).round(6), **signals})


def stamp(row):
    return (START + timedelta(seconds=row * PERIOD_S)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def csv(signals):
    return _frame(signals).write_csv()


def parquet(signals):
    file = io.BytesIO()
    _frame(signals).write_parquet(file)
    return file.getvalue()


SINUMERIK = ("$VA_IM[X1]", "$VA_IM[Z1]", "$AA_S[1]", "$VA_TORQUE[SP1]")


def operate_csv(signals):
    table = [f"f{n},s{9 - n},255,posn,{name},NCU_1,A signal,double" for n, name in _numbered()]
    header = ",".join(["time", *(f"f{n}\\s{9 - n}" for n, _ in _numbered())])
    title = "Signal,key,event,unitsType,name,domain,description,dataType"
    return "\n".join([title, *table, "", header, csv(signals).partition("\n")[2]])


def _numbered():
    return enumerate(SINUMERIK, 1)


def session(*frames):
    """Each frame is its signals, as (id, name, interval), and its records' attributes."""
    lines = ['<?xml version="1.0" encoding="ISO-8859-1" ?>', "<traceSession><traceData>"]
    for declared, records in frames:
        lines += ["<dataFrame>", '<frameHeader dropOuts="0"/>']
        lines += [f'<dataSignal id="{i}" name="{n}" interval="{t}"/>' for i, n, t in declared]
        lines += [f"<rec {record}/>" for record in records]
        lines.append("</dataFrame>")
    return "\n".join([*lines, "</traceData></traceSession>\n"])


def trace_xml(signals):
    declared = [(f"f{5 - n}", name, PERIOD_S) for n, name in _numbered()]
    records = (
        f'time="{row * PERIOD_S:.6f}" ' + " ".join(f'f{4 - c}="{v}"' for c, v in values.items())
        for row, values in _changed(signals)
    )
    return session((declared, records))


EDGE = (("ENC_POS|1", "X1"), ("ENC_POS|3", "Z1"), ("ENC_POS|6", "SP1"), ("TORQUE|6", "SP1"))


def edge_document(signals, first_cycle=0, block=25):
    angle = (np.arange(len(signals["x"])) * signals["spindle_speed"] * 6 * PERIOD_S).round(6)
    rows = [
        [(first_cycle + row) % 2**31, *values]
        for row, values in _rows(signals | {"spindle_speed": angle})
    ]
    listed = [{"Name": a, "Axis": axis, "Address": a} for a, axis in (("CYCLE", "Cycle"), *EDGE)]
    return {
        "Header": {"SignalListHFData": listed, "CycleTimeMs": 8},
        "Payload": [{"HFData": rows[at : at + block]} for at in range(0, len(rows), block)],
        "Footer": {"FilePathChain": {"Previous": None, "Next": None}},
    }


def edge(signals):
    return json.dumps(edge_document(signals))


def tncscope(signals):
    curves = (("s ist", "X", "mm"), ("s actual", "Z", "mm"), ("v ist", "S", "1/min"))
    lines = ["%TNCscopeNT data file", "% ", "%[GLOBAL]", "%VERSION=2.0"]
    for n, (kind, axis, unit) in enumerate((*curves, ("M ist", "S", "Nm")), 1):
        lines += [f"%[CURVE{n}]", f"%NAME={kind}/{axis}", f"%CHANNELTYPE={kind}"]
        lines += [f"%AXISTYPE={axis}", f"%DIMENSION={unit}", f"%COUNT={len(signals['x'])}"]
        lines += [f"%COLUMN={n}", "%BIT=-1", "% "]
    data = ("".join(f"{v: .9e}; " for v in (row * 8000, *values)) for row, values in _rows(signals))
    return "\r\n".join([*lines, "%[DATA]", *data, ""])


ITEMS = (
    ("Xact", "Position", "Linear", "X"),
    ("Zact", "Position", "Linear", "Z"),
    ("Srpm", "RotaryVelocity", "Rotary", "C"),
    ("Storque", "Torque", "Rotary", "C"),
)
DEVICES = """<MTConnectDevices xmlns="urn:mtconnect.org:MTConnectDevices:2.0"><Devices>
<Device id="d" name="lathe" uuid="1"><Components><Axes id="a"><Components>
<Linear id="x" name="X"><DataItems>
 <DataItem id="xc" name="Xcom" category="SAMPLE" type="POSITION" subType="COMMANDED"/>
 <DataItem id="Xact_id" name="Xact" category="SAMPLE" type="POSITION" subType="ACTUAL"
  units="MILLIMETER"/></DataItems></Linear>
<Linear id="z" name="Z"><DataItems>
 <DataItem id="Zact_id" name="Zact" category="SAMPLE" type="POSITION"/></DataItems></Linear>
<Rotary id="c" name="C"><DataItems>
 <DataItem id="Srpm_id" name="Srpm" category="SAMPLE" type="ROTARY_VELOCITY"/>
 <DataItem id="Storque_id" name="Storque" category="SAMPLE" type="TORQUE"/></DataItems></Rotary>
</Components></Axes><Path id="p"><DataItems>
 <DataItem id="t" name="Tnum" category="EVENT" type="TOOL_NUMBER"/>
 <DataItem id="b" name="Blk" category="EVENT" type="BLOCK"/></DataItems></Path>
</Components></Device></Devices></MTConnectDevices>
"""


def shdr(signals):
    return "".join(
        "|".join([stamp(row), *(f"{ITEMS[c][0]}|{value}" for c, value in values.items())]) + "\n"
        for row, values in _changed(signals)
    )


def streams(signals):
    lines = ['<MTConnectStreams xmlns="urn:mtconnect.org:MTConnectStreams:2.0"><Streams>']
    lines.append('<DeviceStream name="lathe">')
    changed = list(_changed(signals))
    for column, (name, tag, kind, axis) in enumerate(ITEMS):
        lines.append(f'<ComponentStream component="{kind}" name="{axis}"><Samples>')
        lines += [
            f'<{tag} dataItemId="{name}_id" name="{name}" timestamp="{stamp(row)}">'
            f"{values[column]}</{tag}>"
            for row, values in changed
            if column in values
        ]
        lines.append("</Samples></ComponentStream>")
    return "\n".join([*lines, "</DeviceStream></Streams></MTConnectStreams>\n"])


# By the name that `inspect` gives the format. SHDR needs DEVICES beside it.
WRITERS = {
    "csv": csv,
    "parquet": parquet,
    "sinumerik-csv": operate_csv,
    "sinumerik-xml": trace_xml,
    "sinumerik-edge": edge,
    "tncscope": tncscope,
    "mtconnect-shdr": shdr,
    "mtconnect-streams": streams,
}


def content(format, signals):
    written = WRITERS[format](signals)
    return written if isinstance(written, bytes) else written.encode()
