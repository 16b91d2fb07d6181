"""What holds for every format: the same cut, and one clear error for a damaged file."""

import json
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.errors import InputError
from cutwatch.traces import inspect_trace, read_trace
from unit.traces import exports

CUT = exports.cut()
ROUNDS = 120
every_format = pytest.mark.parametrize("format", exports.WRITERS)


@pytest.fixture(autouse=True)
def _devices(save):
    save(exports.DEVICES, "Devices.xml")


@every_format
def test_the_same_cut_with_no_mapping_whatever_the_files_name(save, format):
    path = save(exports.content(format, CUT), "export.dat")
    trace, summary = read_trace(path), inspect_trace(path)
    assert (summary.format, summary.rows, summary.period_s, summary.gaps) == (format, 60, 0.008, 0)
    assert (trace.period_s, list(trace.sequence)) == (0.008, list(range(60)))
    assert trace.time == pytest.approx(np.arange(60) * 0.008, abs=1e-6)
    for role, values in CUT.items():
        assert trace.signals[role] == pytest.approx(values), role
    assert [(s.first, s.last) for s in summary.signals if s.role == "x"] == [(40, 33.75)]


@pytest.mark.parametrize("format", [name for name in exports.WRITERS if name != "parquet"])
def test_as_windows_saves_it(save, format):
    content = exports.content(format, CUT).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if format != "tncscope":
        content = b"\xef\xbb\xbf" + content
    assert list(read_trace(save(content)).signals["x"]) == list(CUT["x"])


@every_format
def test_truncated(save, format):
    content = exports.content(format, CUT)
    # Between two values of a line: a text file that ends inside a number looks whole.
    end = content.rindex(b"\n", 0, len(content) * 3 // 4) + 9 if b"\n" in content else 900
    path = save(content[:end])
    for read in (read_trace, inspect_trace):
        with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*truncated"):
            read(path)


def damage(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice([1, 1, 3, 20, 300])
    tokens = [b"", b"null", b"1e308", b"-1", b"0", b"9" * 30, b"nan", b'"', b"[]", b"\xff", b"|"]
    numbers = list(re.finditer(rb"\d[\d.]*", content))
    match chance.randrange(6):
        case 0:
            return content[:start] or b"?"
        case 1:
            return content[start:]
        case 2:
            return content[:end] + content[start:]
        case 3 if numbers:
            start, end = chance.choice(numbers).span()
        case 4:
            return content[:start] + chance.randbytes(1) + content[start + 1 :]
    return content[:start] + chance.choice(tokens) + content[end:] or b"?"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", [*exports.WRITERS, "devices"])
def test_damage_gives_only_input_errors(save, format):
    chance = random.Random(format)
    small = exports.cut(14)
    whole = exports.DEVICES.encode() if format == "devices" else exports.content(format, small)
    refusals = []
    for _ in range(ROUNDS):
        path = save(damage(damage(whole, chance) if chance.random() < 0.3 else whole, chance))
        for read in (read_trace, inspect_trace):
            try:
                read(path)
            except InputError as error:
                refusals.append(str(error))
    assert refusals
    assert all(message.startswith(str(path)) for message in refusals)


@pytest.mark.parametrize("root", ["traceSession", "MTConnectStreams", "MTConnectDevices"])
@pytest.mark.parametrize("padding", [0, 100_000])
def test_entities_are_refused(save, root, padding):
    secret = save("12345", "other.txt")
    entities = f'<!ENTITY a "1"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{secret.as_uri()}">'
    text = f'<!--{" " * padding}--><!DOCTYPE {root} [{entities}]><{root} a="&b;">&c;</{root}>'
    with pytest.raises(InputError, match="DOCTYPE"):
        inspect_trace(save(text))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body/></html>", "starts with <html>"),
        ('{"name": "a"}', "not a Sinumerik Edge recording"),
        ("[[1, 2], [3, 4]]", "not a Sinumerik Edge recording"),
        (b"PK\3\4\0\0", "zip archive"),
        (exports.DEVICES, "holds no samples"),
        ("<traceSession><traceCaptureSetup/></traceSession>", "no records"),
        ("<traceSession>" + "<a>" * 100_000, "line 1: .*depth"),
        ('{"Header": ' + "[" * 100_000, "nests deeper than the limit"),
        ('{"Header": "' + "[" * 2**21, "over the limit of 1 MiB"),
        ("%TNCscopeNT data file\n%[DATA]\n0; 1; \n", r"no %\[CURVE1\] section"),
        (exports.tncscope(CUT).partition("%[DATA]")[2], "no header"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_wrong_kind_or_past_a_limit(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_trace(save(content))


@every_format
def test_inspect_command(save, tmp_path, format):
    path, plot = save(exports.content(format, CUT)), tmp_path / "plot.svg"
    result = CliRunner().invoke(main, ["inspect", str(path), "--json", "--plot", str(plot)])
    line = json.loads(result.stdout)
    assert (line["format"], line["rows"], line["period_s"]) == (format, 60, 0.008)
    name = next(signal["name"] for signal in line["signals"] if signal["role"] == "spindle_torque")
    assert f"<!-- {name}" in plot.read_text()
    assert "60 rows every 8 ms" in CliRunner().invoke(main, ["inspect", str(path)]).stdout


def test_plot_of_chosen_signals(save, tmp_path):
    command = ["inspect", str(save(exports.csv(CUT))), "--plot", str(tmp_path / "plot.svg")]
    assert CliRunner().invoke(main, [*command, "--signal", "torque"]).exit_code == 0
    assert "spindle_speed" not in (tmp_path / "plot.svg").read_text()
    result = CliRunner().invoke(main, [*command, "--signal", "feed"])
    assert (result.exit_code, "no signal is called 'feed'" in result.stderr) == (2, True)


def test_csv_that_ends_in_a_lone_quote(save, capfd):
    with pytest.raises(InputError, match="line 62 has a quote that is not closed"):
        read_trace(save(exports.csv(CUT) + '0.48,1,2,3,"'))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("cell", ['1/2" mill', '"1/2"" mill"'])
@pytest.mark.parametrize("rows", [59, 60])
def test_an_inch_mark_in_a_csv_cell_is_text(save, cell, rows):
    lines = [f"{row * 0.008:.3f},1,900,3,{cell}\n" for row in range(rows)]
    trace = read_trace(save("time,x,spindle_speed,spindle_torque,tool\n" + "".join(lines)))
    assert (len(trace), [change.tool for change in trace.changes]) == (rows, ['1/2" mill'])


def test_two_inch_marks_among_quoted_cells_swallow_no_rows(save):
    tools = ['"face"'] * 60
    tools[20] = tools[40] = '1/2" mill'
    lines = [f"{row * 0.008:.3f},1,900,3,{tool}\n" for row, tool in enumerate(tools)]
    with pytest.raises(InputError, match="line 22 has a quote"):
        read_trace(save("time,x,spindle_speed,spindle_torque,tool\n" + "".join(lines)))


@pytest.mark.parametrize(("unit", "nm"), [("lbf ft", 1.356), ("ft·lb", 1.356), ("in-lbs", 0.113)])
def test_torque_in_pounds_however_it_is_spelled(save, unit, nm):
    lines = "".join(f"{row * 0.008:.3f},1,900,1\n" for row in range(60))
    trace = read_trace(save(f"time,x,spindle_speed,spindle_torque [{unit}]\n{lines}".encode()))
    assert trace.signals["spindle_torque"] == pytest.approx(nm, abs=1e-3)
