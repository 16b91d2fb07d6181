from itertools import islice

from cutwatch.lab.demo.lathes import TWIN


def test_the_second_turrets_drill_breaks_and_the_next_parts_are_well(plant):
    plant.learn(TWIN.teach_in())
    broken, *others = plant.backtest(islice(TWIN.production(), 4))
    assert (broken.alarms[0].channel, broken.alarms[0].cause) == (2, "breakage")
    assert [report.alarms for report in others] == [[]] * 3
