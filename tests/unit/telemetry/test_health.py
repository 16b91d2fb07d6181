from types import SimpleNamespace

from cutwatch.telemetry.health import STUCK_S, Health


def test_a_role_is_ready_between_its_start_and_a_problem_and_dead_only_when_stuck():
    clock = SimpleNamespace(now=0.0)
    health = Health(lambda: clock.now)
    assert health.problems() == ["it is starting"]

    health.report("start", None)
    health.beat(10)
    assert not health.problems()
    health.report("kafka", "kafka does not answer")
    assert health.problems()
    health.report("kafka", None)
    clock.now = 11
    assert (bool(health.problems()), health.is_alive()) == (True, True)
    clock.now = 11 + STUCK_S
    assert not health.is_alive()
    health.beat()
    assert (health.problems(), health.is_alive()) == ([], True)
