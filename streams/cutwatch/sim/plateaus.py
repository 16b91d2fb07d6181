"""The spindle speeds of a parameterisation run."""

TOP_RPM = 3000.0
DWELL_S = 1.2
# Shares of the top speed, as in docs/parameterisation.mpf. Small steps map the friction; the
# long ramps after each top speed show the inertia.
PLATEAUS = (
    *(0.0, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0, 0.3, 0.9, 0.15),
    *(0.0, -0.04, -0.1, -0.3, -0.55, -0.8, -1.0, -0.4, 0.0),
)
