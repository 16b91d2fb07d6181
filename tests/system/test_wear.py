import os
import signal
import threading

from cutwatch.adapters.replay import replay
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools.tool_health import tool_health
from cutwatch.telemetry import clock
from parts import good_parts, part, with_signals
from sites import eventually, role_of

NAMES = {"machine": "wearing", "tool": "wearing insert"}


def heavier(seed, rise):
    stream = part("A1", seed=seed, **NAMES)
    torque = stream.trace.signals["spindle_torque"]
    air = torque[:30].mean()
    return with_signals(stream, spindle_torque=air + (torque - air) * (1 + rise))


def test_the_trend_warns_once_across_a_crash_and_the_limits_stay_put(running):
    def cut(parts, total):
        replay(running.kafka, {"wearing": parts}, 0, threading.Event())
        with Database(running.settings) as database:

            def trend():
                with database.read() as connection:
                    tools = tool_health(connection, clock.now(), "wearing")
                return [each for tool in tools for each in tool.wear if each.cuts == total]

            return eventually(trend, f"{total} cuts in the trend")[0]

    def limit_versions(operation):
        return running.rows(tables.limit_versions, operation=operation.id)

    (operation,) = running.plant.learn(good_parts("A1", **NAMES)).operations
    limits = limit_versions(operation)
    assert not cut([heavier(100 + n, 0) for n in range(9)], 9).warned
    assert cut([heavier(120 + n, 0.04 + 0.01 * n) for n in range(10)], 19).warned
    os.kill(role_of(running.up, "process"), signal.SIGKILL)
    assert cut([heavier(140 + n, 0.13) for n in range(3)], 22).remaining
    assert not cut([heavier(150 + n, 0) for n in range(4)], 4).warned

    (alarm,) = eventually(lambda: running.answers("alarms", "--all", "--machine", "wearing"))
    assert (alarm["category"], alarm["tool"]) == ("wear", NAMES["tool"])
    assert limits
    assert limit_versions(operation) == limits
    assert "learning" in running.ask("tools", "--machine", "wearing").stdout
