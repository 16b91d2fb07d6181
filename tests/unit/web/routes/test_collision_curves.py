import pytest

from lines_of_parts import JOB, turned
from parts import centre_parameterisation, made_whole


@pytest.mark.parametrize("case", ["collision_on_centre", "collision_slowed"])
def test_a_collision_is_drawn_against_its_limit_until_the_impact_is_over(shop, case):
    shop.plant.calibrate([centre_parameterisation("lathe")])
    fault = made_whole(case, 100, None, JOB).fault

    _, alarm = shop.make(turned(case))

    address = f"/api/cuts/{alarm.cut}/curve"
    curve = shop.client.get(address).json()["curve"]
    points = zip(curve["path"], curve["value"], curve["high"], strict=True)
    above = [time for time, load, limit in points if load is not None and load > limit]
    assert (curve["signal"], curve["path_unit"]) == (alarm.signal, "s")
    assert above[0] == pytest.approx(curve["violation"]["path"], abs=0.001)
    assert 0.02 < above[-1] - above[0] < fault.until_s - fault.onset_s + 0.05
    assert address in shop.client.get("/alarm", params={"id": alarm.id}).text
