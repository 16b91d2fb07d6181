import pytest

from cutwatch import sim
from cutwatch.errors import InputError
from pins import judged, only, operations, pin

ROUGHING = only("ROUGH")


def by(name, seed=100):
    return pin(seed, ROUGHING, edges={"ROUGH": sim.EdgeState(sister=name)})[0]


def test_numbered_sisters_are_taught_together_and_keep_their_names(plant):
    learned = plant.learn(by(name, seed) for seed, name in enumerate(["ROUGH_2", "ROUGH"] * 2))
    report = judged(plant, by("ROUGH#3"))

    assert {each.reference_count for each in learned.operations} == {4}
    assert set(operations(report)) == {each.id for each in learned.operations}
    assert {cut.context.tool for cut in report.cuts} == {"ROUGH#3"}
    assert not any(operations(judged(plant, by("ROUGH_12"))))


def test_other_sisters_share_limits_while_they_are_declared(plant):
    plant.learn(by("T1", seed) for seed in range(3))

    assert plant.set_sisters("lathe", "T1", ["T11"]) == (("T1", "T11"),)
    assert operations(judged(plant, by("T11"))) == operations(judged(plant, by("T1")))
    with pytest.raises(InputError, match="'t11' is of the type 'T1'"):
        plant.set_sisters("lathe", "T2", ["t11"])
    assert plant.set_sisters("lathe", "T1", []) == ()
    assert not any(operations(judged(plant, by("T11"))))
