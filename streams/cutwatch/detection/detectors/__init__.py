"""What looks for faults. A new detector is a file here and a line below: docs/contributing.md."""

from cutwatch.detection.detectors.detector import load_detectors

# In the order in which they see each tick. Of two findings as grave, the first stands.
DETECTORS = load_detectors(
    "envelope",
    "steps",
    "course",
    "breakage",
    "collision",
    "axis_collision",
    "places",
    "fixed_limit",
)
