from cutwatch.detection.detectors.detector import CRITICAL, LOAD_FELL, WARNING, report
from cutwatch.detection.kernel.state import FOUND
from kernels import in_cut


def reported(channel, *severities):
    return [report(channel, LOAD_FELL, each, 1.0, 2.0, 0.008) for each in severities]


def test_only_a_graver_finding_follows_a_cuts_first():
    assert reported(in_cut().channel, WARNING, WARNING, CRITICAL, CRITICAL) == [FOUND, 0, FOUND, 0]


def test_a_muted_cut_and_a_shared_spindle_report_nothing():
    muted, shared = in_cut().channel, in_cut().channel
    muted.cut.muted = shared.spindle.shared = True

    assert reported(muted, CRITICAL) == reported(shared, CRITICAL) == [0]
