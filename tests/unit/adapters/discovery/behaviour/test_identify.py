"""Roles from behaviour, on random simulated lathes whose signals have meaningless names."""

from functools import cache

import numpy as np
import pytest

from cutwatch.adapters.discovery.behaviour.cycle import has_seen_a_part
from cutwatch.adapters.discovery.behaviour.identify import identify
from cutwatch.adapters.discovery.behaviour.observed import Basis, Choice
from cutwatch.lab.controls.lathe import part
from cutwatch.traces import read_trace
from scrambled import KINDS, decoys_of, observed_of, part_of, score, scrambled

made = cache(part_of)
METERS = "meters, 100 ms"


def roles_of(columns, period_s, **known):
    names = list(columns)
    given = {role: Choice(names.index(name), basis) for role, (name, basis) in known.items()}
    found = identify(observed_of(columns, period_s), given)
    return {role: names[choice.signal] for role, choice in found.roles.items()}, found


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "1 s" not in kind])
@pytest.mark.parametrize("seed", range(1, 6))
def test_every_drive_and_tool_is_found(kind, seed):
    observed, truth = scrambled(made(kind, seed), seed)
    _, differing = score(identify(observed, {}), truth, made(kind, seed))
    # Nothing shows which of two channels runs which program.
    assert differing == ({"program": None, "c2_program": None} if "two" in kind else {})


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_slow_log_leaves_open_what_it_cannot_show(seed):
    observed, truth = scrambled(trace := made("meters, 1 s", seed), seed)
    found = identify(observed, {})
    assert not score(found, truth, trace)[0]["wrong"]
    offered = [*found.load_candidates, *(choice.signal for choice in found.roles.values())]
    assert truth.index("spindle_load") in offered


def test_setpoints_and_work_coordinates_make_no_further_drives():
    trace = made(METERS, 1)
    x, z, rpm = (trace.signals[role] for role in ("x", "z", "spindle_speed"))
    offset = np.where(trace.time < trace.time[-1] / 2, 12.345, 47.112)
    more = {"WorkA": x - offset, "WorkB": z - 2 * offset, "Cmd": np.roll(rpm, -1).round()}
    columns = {f"n{'abcdef'[n]}": values for n, values in enumerate(trace.signals.values())}
    truth = dict(zip(trace.signals, columns, strict=True))
    assert roles_of(more | columns, 0.1)[0] == truth


@pytest.mark.parametrize("witness", ["feed", "surface", "radius", None])
@pytest.mark.parametrize("factor", [1, 2])
def test_a_diameter_is_told_by_another_signal_or_not_at_all(witness, factor):
    trace = made(METERS, 2)
    x, rpm = trace.signals["x"], trace.signals["spindle_speed"]
    others = {
        "feed": decoys_of(trace, np.random.default_rng(1))["feed"],
        "surface": 2 * np.pi * x * rpm / 1000,
        "radius": x * (3 - factor) + 5.001,
    }
    columns = dict(trace.signals) | {"x": factor * x} | ({"q": others[witness]} if witness else {})
    _, found = roles_of(columns, 0.1, x=("x", Basis.DESCRIBED))
    assert found.x_is_diameter is (witness and factor == 2)


def test_a_description_gives_way_to_behaviour_but_the_users_word_does_not():
    signals = made(METERS, 3).signals
    columns = {"S": signals["spindle_speed"], "Cload": 0 * signals["x"], "z": signals["z"]}
    columns["Sload"] = signals["spindle_load"]
    for basis, load in ((Basis.DESCRIBED, "Sload"), (Basis.GIVEN, "Cload")):
        known = {"spindle_speed": ("S", basis), "spindle_load": ("Cload", basis)}
        assert roles_of(columns, 0.1, **known)[0]["spindle_load"] == load


@pytest.mark.parametrize("kind", KINDS)
def test_a_right_description_is_never_overruled(kind):
    trace = made(kind, 4)
    known = {role: (role, Basis.DESCRIBED) for role in trace.signals}
    columns = dict(trace.signals) | decoys_of(trace, np.random.default_rng(4))
    roles, _ = roles_of(columns, trace.period_s, **known)
    assert {role: roles.get(role) for role in known} == {role: role for role in known}


def test_a_spindle_that_never_ramps_has_its_load_only_if_there_is_no_other():
    parts = [part("ok", number, 0.1).signals for number in range(4)]
    columns = {
        name: np.concatenate([each[role] for each in parts]).round(3)
        for name, role in zip("abcd", ("x", "z", "spindle_speed", "spindle_torque"), strict=True)
    }
    assert list(roles_of(columns, 0.1)[0].values()) == ["c", "d", "a", "b"]
    del columns["c"]
    columns["e"] = np.random.default_rng(1).normal(5, 1, len(columns["a"]))
    assert roles_of(columns, 0.1)[0]["spindle_load"] == "d"
    columns["e"] += np.roll(columns["d"], 17)
    assert roles_of(columns, 0.1)[1].load_candidates == [2, 3]


@pytest.mark.parametrize("seed", range(1, 4))
def test_listening_may_end_once_a_part_repeats_or_the_machine_has_stood(seed):
    signals = made(METERS, seed).signals
    rows = len(signals["x"])

    def ends(shape):
        return has_seen_a_part(observed_of({r: shape(v) for r, v in signals.items()}, 0.1))

    assert not any(ends(lambda v, end=end: v[:end]) for end in range(50, rows, 50))
    assert ends(lambda v: np.tile(v, 2)[: rows * 8 // 5])
    assert ends(lambda v: np.append(v, np.full(320, v[-1])))
    assert not ends(lambda v: np.full(900, v[0]))


@pytest.mark.parametrize("kind", ["torque, 8 ms", METERS])
@pytest.mark.parametrize("seed", range(1, 4))
def test_a_slow_spindle_and_a_long_slide_that_reaches_zero_are_told_by_their_loads(kind, seed):
    trace = made(kind, seed)
    signals = trace.signals | {"spindle_speed": trace.signals["spindle_speed"] / 12}
    signals["x"] = 2.5 * signals["x"].clip(min=0)
    roles, _ = roles_of(dict(zip("abcdef", signals.values(), strict=True)), trace.period_s)
    truth = dict(zip(signals, "abcdef", strict=True))
    assert (roles["spindle_speed"], roles["x"]) == (truth["spindle_speed"], truth["x"])


@pytest.mark.parametrize("line", ["bar", "forged", "meter", "twin"])
def test_the_lines_of_another_simulation(shared_data, line):
    trace = read_trace(shared_data / "whole-parts" / line / "0000.parquet")
    observed, truth = scrambled(trace, 1)
    _, differing = score(identify(observed, {}), truth, trace)
    assert all(role.endswith("tool") for role in differing)
