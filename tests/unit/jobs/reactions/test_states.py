from cutwatch.bus.codec import encode
from cutwatch.jobs.reactions.states import read_statuses
from cutwatch.telemetry.clock import now
from reaction_records import status


def test_a_report_is_no_newer_than_its_arrival_and_a_damaged_one_is_passed_over():
    [found] = read_statuses([b"?", encode(status("A1", age_s=-3600)), None]).values()
    assert found.time <= now()
