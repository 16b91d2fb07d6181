"""Hold the load of the open cut against its envelope."""

from cutwatch.detection.detectors.detector import Detector
from cutwatch.detection.detectors.envelope.check import step
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck, reset
from cutwatch.detection.detectors.envelope.windows import trim

DETECTOR = Detector("envelope", EnvelopeCheck, reset, step, trim)
