import asyncio
import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from cutwatch.bus.codec import encode
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.reactions import Action
from cutwatch.processors.agents.batching import BatchAgent
from cutwatch.processors.agents.cut_ages import CutAges
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.telemetry.clock import now
from reacting import alarm

CONTEXT = Context(stream="0" * 16, period_s=0.008, signals=("spindle_speed", "spindle_torque"))


@pytest.mark.parametrize("clock_ahead_h", [-5, 5])
@pytest.mark.parametrize(("waited_s", "actions"), [(20, (Action.CHANGE_TOOL,)), (7200, ())])
def test_wear_changes_no_tool_once_its_cut_has_waited_long(clock_ahead_h, waited_s, actions):
    made = now() + timedelta(hours=clock_ahead_h, seconds=-waited_s)
    spans = dict.fromkeys(("start_s", "end_s", "start_sequence", "end_sequence", "length"), 0)
    cut = Cut(id="c", machine="lathe-1", context=CONTEXT, time=made, verdict="ok", **spans)
    warning = replace(alarm(category="wear", kind="wear_warning"), time=made, sent=None)
    message = SimpleNamespace(value=encode(cut), headers=[], timestamp=time.time() - waited_s)
    ages, raised = CutAges(), []

    def warn(_):
        raised.append(ages.dated(warning))

    asyncio.run(BatchAgent("cuts", (Cut,), warn, 1, None, ages.note).settle([message]))

    began = tuple(now() - timedelta(seconds=each) for each in (12, 4))
    where = Whereabouts(now=now(), followed=True, parts_began=began)
    assert decide(raised[0], where, ReactionSettings()).actions == actions
