"""Find a step in any drive's cutting load, whatever its level and however warm the machine is."""

from cutwatch.detection.detectors.detector import Detector
from cutwatch.detection.detectors.steps.check import step
from cutwatch.detection.detectors.steps.state import StepCheck, reset, trim

DETECTOR = Detector("steps", StepCheck, reset, step, trim)
