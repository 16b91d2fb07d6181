from dataclasses import replace

import pytest

from cutwatch.api import Plant
from cutwatch.model.reactions import Action
from cutwatch.reactions.parts import PartCounter
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from parts import part, whole_part


@pytest.fixture(scope="module", params=[whole_part, lambda: part("A1")], ids=["whole", "one cut"])
def cuts(request, tmp_path_factory):
    """Of a part on a live stream with no part ids, which the machine has no limits for."""
    plant, stream = Plant(tmp_path_factory.mktemp("home")), request.param()
    plant.learn([replace(part("A2"), machine=stream.machine)])
    [report] = plant.check([stream])
    live = {"recorded": False, "simulated": False}
    return [replace(cut, context=replace(cut.context, **live)) for cut in report.cuts]


def events(cuts, verdicts):
    """The parts in which a run of three unwatched ones is told of, and those events."""
    counter = PartCounter(3)
    return {
        number: event
        for number, verdict in enumerate(verdicts)
        for cut in cuts
        if (event := counter.take(replace(cut, verdict=verdict), cut.time))
    }


def test_each_run_of_unwatched_parts_stops_the_machine_after_its_part(cuts):
    found = events(cuts, ["unmonitored"] * 7)

    assert list(found) == [3, 6]
    reaction = decide(found[3], Whereabouts(now=found[3].detected), ReactionSettings())
    assert reaction.actions == (Action.STOP_AFTER_PART,)


def test_a_watched_part_ends_the_run(cuts):
    assert not events(cuts, ["unmonitored", "unmonitored", "ok"] * 3)


def test_replayed_parts_count_for_no_stop_of_the_real_machine(cuts):
    counter, unwatched = PartCounter(3), [replace(cut, verdict="unmonitored") for cut in cuts]
    replayed = [replace(cut, context=replace(cut.context, recorded=True)) for cut in unwatched]

    assert not any(counter.take(cut, cut.time) for cut in 3 * replayed + 3 * unwatched)
    assert any(counter.take(cut, cut.time) for cut in unwatched)


def with_ids(cuts, ids):
    return [[replace(x, context=replace(x.context, part=each)) for x in cuts] for each in ids]


def test_a_batch_number_does_not_make_one_endless_part(cuts):
    counter, parts = PartCounter(3), with_ids(cuts, ["batch 1"] * 5 + ["batch 2"] * 3)

    raised = [
        number
        for number, each in enumerate(parts)
        for cut in each
        if counter.take(replace(cut, verdict="unmonitored"), cut.time)
    ]

    assert raised == [4, 7]


def test_a_part_with_an_id_of_its_own_may_make_its_cuts_twice(cuts):
    counter, parts = PartCounter(3), with_ids(cuts, "aabbcc")

    unwatched = (replace(cut, verdict="unmonitored") for each in parts for cut in each)

    assert not any(counter.take(cut, cut.time) for cut in unwatched)
