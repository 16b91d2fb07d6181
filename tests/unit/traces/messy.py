"""Tables with what real ones have: odd clocks, slow signals, empty rows, quotes and typos."""

import random
from datetime import datetime, timedelta

import numpy as np

ROWS = 240


def _times(chance, rng):
    period = chance.choice([0.008, 0.008, 0.002, 0.1, 0.25])
    time = np.arange(ROWS) * period
    at = chance.randrange(20, ROWS - 20)
    match chance.randrange(9):
        case 0:
            time += rng.normal(0, 0.15 * period, ROWS)
        case 1:
            time[at:] += chance.choice([1, 7, 500]) * period
        case 2:
            time[at:] -= time[at]
        case 3:
            time = time // (chance.choice([1.25, 10]) * period) * chance.choice([1.25, 10]) * period
        case 4:
            time[rng.integers(0, ROWS, 5)] = np.nan
    return period, time


def _stamps(chance, time):
    start = datetime(2024, 5, 6, 23, 59, 59, 700_000)
    form = chance.choice(["%Y-%m-%dT%H:%M:%S.%f", "%H:%M:%S.%f"])
    return ["" if np.isnan(t) else (start + timedelta(seconds=t)).strftime(form) for t in time]


def _sparse(chance, values):
    """Read at every few rows, or written only when it changes."""
    match chance.randrange(7):
        case 0:
            return np.where(np.arange(ROWS) % chance.choice([2, 4, 20]) == 1, values, np.nan)
        case 1:
            whole = (values + np.arange(ROWS) / 7).round()
            return np.where(np.diff(whole, prepend=np.inf) != 0, whole, np.nan)
    return values


def _text(values, decimals=4):
    return ["" if np.isnan(value) else f"{value:.{decimals}f}" for value in values]


def messy_table(seed):
    """Its text, and the options to read it with."""
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    period, time = _times(chance, rng)
    row = np.arange(ROWS)
    columns = chance.choice(
        [{"time": _text(time, 5)}] * 3
        + [{"time [ms]": _text(1000 * time, 2)}, {"time": _stamps(chance, time)}]
        + [{"n": _text(time / period, 0)}, {}]
    )
    timed = any(name.startswith("time") for name in columns)
    options = {"period_s": period} if not timed or chance.random() < 0.3 else {}
    columns[chance.choice(["x", "x [inch]"])] = _text(_sparse(chance, 40 - row / 8))
    if chance.random() < 0.3:
        angle = 31.0 * row % chance.choice([360, 3600, 1e9])
        columns["spindle_angle"] = _text(_sparse(chance, angle))
    else:
        speed = np.where(row < chance.choice([3, 200]), 1.25, chance.choice([800.0, 1250.0]))
        columns["spindle_speed"] = _text(speed, chance.choice([1, 1, 1, 1, 3]))
    columns["spindle_load"] = _text(_sparse(chance, rng.normal(20, 0.3, ROWS)))
    flags = chance.choice([["0", "1"], ["false", "TRUE"], ["false", "TRUE"], ["", "true"]])
    columns["cut_signal"] = [flags[n // 50 % 2] for n in row]
    if chance.random() < 0.1:
        columns["cut_signal"][-30:] = "1" * 30
    tools = chance.choice([["T1", "", "T2"], ['"a, b"', '"two\nlines"', "c"], ['1/2" mill', "d"]])
    columns["tool"] = [tools[n // 17 % len(tools)] for n in row]
    columns["block"] = [f"N{n // 11}" for n in row]
    separator = chance.choice(",;\t")
    lines = [separator.join(cells) for cells in zip(*columns.values(), strict=True)]
    if separator == ";" and chance.random() < 0.5:
        lines = [line.replace(".", ",") for line in lines]
    for _ in range(chance.randrange(4)):
        at = chance.randrange(1, ROWS)
        harmless = [[""], [separator * (len(columns) - 1)], lines[at - 1 : at], lines[at - 9 : at]]
        wrong = [[lines[at].replace("0", "o")], [lines[at] + separator + "1"], ["the end"]]
        lines[at:at] = chance.choice(harmless * 4 + wrong)
    title = chance.choice([[], [], ["Lathe 7", ""]])
    newline = chance.choice(["\n", "\r\n"])
    text = newline.join([*title, separator.join(columns), *lines]) + newline * chance.randrange(3)
    return text, options
