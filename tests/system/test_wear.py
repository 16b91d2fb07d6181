import os
import signal
import threading

from cutwatch import clock
from cutwatch.adapters.replay import replay
from cutwatch.store import tables
from cutwatch.store.database import Database
from cutwatch.store.tool_health import tool_health
from parts import good_parts, part, with_signals
from sites import eventually, role_of

NAMES = {"machine": "wearing", "tool": "wearing insert"}


def heavier(seed, rise):
    stream = part("A1", seed=seed, **NAMES)
    torque = stream.trace.signals["spindle_torque"]
    air = torque[:30].mean()
    return with_signals(stream, spindle_torque=air + (torque - air) * (1 + rise))


def test_the_trend_warns_once_across_a_crash_and_the_limits_stay_put(site):
    def cut(parts, total):
        replay(site.kafka, {"wearing": parts}, 0, threading.Event())
        with Database(site.settings) as database:

            def trend():
                with database.read() as connection:
                    found = [w for tool in tool_health(connection, clock.now()) for w in tool.wear]
                return [each for each in found if each.cuts == total]

            return eventually(trend, f"{total} cuts in the trend")[0]

    with site.started("up") as up:
        site.plant.learn(good_parts("A1", **NAMES))
        limits = site.rows(tables.limit_versions)
        assert not cut([heavier(100 + n, 0) for n in range(9)], 9).warned
        assert cut([heavier(120 + n, 0.04 + 0.01 * n) for n in range(10)], 19).warned
        os.kill(role_of(up, "process"), signal.SIGKILL)
        assert cut([heavier(140 + n, 0.13) for n in range(3)], 22).remaining
        assert not cut([heavier(150 + n, 0) for n in range(4)], 4).warned

        (alarm,) = eventually(lambda: site.lines("alarms", "--all"))
        assert (alarm["category"], alarm["tool"]) == ("wear", NAMES["tool"])
        assert site.rows(tables.limit_versions) == limits
        assert "learning" in site.run("tools").stdout
