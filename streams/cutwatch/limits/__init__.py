"""From reference cuts to proved limits: calibration, envelopes, transfer and proof."""
