"""Hold a cut that has no positions to its references' course in time, which a feed may stretch."""

from cutwatch.detection.detectors.course.check import step
from cutwatch.detection.detectors.course.state import CourseCheck, reset
from cutwatch.detection.detectors.detector import Detector

DETECTOR = Detector("course", CourseCheck, reset, step)
