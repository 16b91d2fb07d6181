from cutwatch.mes import courier, policy


def test_retries_begin_soon_back_off_to_a_low_cap_and_outlast_any_outage():
    waits = [policy.retry_after(attempts, 0, 0) for attempts in (0, 1, 2, 3, 10**6)]
    assert waits[0] + courier.BEAT_S < 5
    assert waits[0] < waits[1] < waits[2] < waits[3] == waits[4] <= 10
    assert policy.retry_after(0, 0, 86_400) == policy.LONGEST_ASKED_S
