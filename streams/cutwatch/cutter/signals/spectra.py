"""Measure each window of a recording: its load, its orders and its wavelet bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pywt
from numpy.typing import NDArray

from cutwatch.cutter.recording import Currents, Cutting, NoCuttingError, UnjudgedError
from cutwatch.cutter.signals import passes
from cutwatch.cutter.signals.rotation import estimate_rpm
from cutwatch.model.signals import Floats

# An order is a multiple of the rotation frequency. Twelve reach the third overtone of four teeth.
MOST_ORDERS = 12
# Orders up to this one are always measured, even beside the mains' hum.
LOW_ORDERS = 6
MAINS_HZ = (50.0, 60.0)
# A higher order within so many of a window's frequency steps of the hum is hidden by it.
HUM_STEPS = 3
# As a share of the sample rate, just below Nyquist's limit.
HIGHEST_FREQUENCY = 0.49
BANDS = 5
WAVELET = "db5"
# Zero padding, which places an order between the spectrum's own steps.
PADDING = 4
# A shorter signal cannot be split into BANDS octaves.
FEWEST_VALUES = 2**BANDS
# A shorter pass resolves the speed worse than the whole recording does.
FEWEST_PASS_BLOCKS = 3
# A motor slips under load, and a speed found from the spectrum is rough.
SPEED_TOLERANCE = 0.04
# Speeds tried on each side of the nominal one, beyond one for each step of the spectrum.
EXTRA_SPEEDS = 4
# Sample rates this close are not worth resampling.
RATE_TOLERANCE = 0.02
# Keeps the resampling filter short.
LARGEST_DENOMINATOR = 1000
# A larger value is a damaged one.
LARGEST_VALUE = 1e12


@dataclass(frozen=True, kw_only=True)
class Spectra:
    """Arrays by window and channel, and then by order or band."""

    mean: Floats
    # Complex amplitudes, with the phase of the window's middle; 0 for an order beyond the rate.
    orders: NDArray[np.complex128]
    bands: Floats
    # The standard deviation about the window's trend.
    ripple: Floats
    rpm: float
    idle: float | None
    cutting: Cutting


def channels_of(recording: Currents, channels: Sequence[str], rate_hz: float) -> Floats:
    """These channels as rows, at this rate."""
    if lacking := [role for role in channels if role not in recording.signals]:
        raise UnjudgedError(f"the model needs {', '.join(lacking)}")
    if recording.rate_hz < (1 - RATE_TOLERANCE) * rate_hz:
        raise UnjudgedError(f"the model needs {rate_hz:g} Hz or more, not {recording.rate_hz:g}")
    signals = np.array([recording.signals[role] for role in channels], dtype=float)
    signals[~(np.abs(signals) < LARGEST_VALUE)] = np.nan
    if signals.shape[1] < FEWEST_VALUES or np.isnan(signals).any(axis=0).all():
        raise NoCuttingError("there are too few values")
    if rate_of(recording, rate_hz) != recording.rate_hz:
        from scipy.signal import resample_poly

        ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(LARGEST_DENOMINATOR)
        signals = resample_poly(signals, *ratio.as_integer_ratio(), axis=1, padtype="edge")
    return signals


def rate_of(recording: Currents, rate_hz: float) -> float:
    """The rate of what `channels_of` gives: a nearly equal one is not resampled."""
    return recording.rate_hz if recording.rate_hz <= (1 + RATE_TOLERANCE) * rate_hz else rate_hz


def refuse_air(signals: Floats, rate_hz: float, least_load: float) -> None:
    """Air has no rotation to find, and must not pass for a foreign signal."""
    level = passes.find_blocks(signals, rate_hz, None).level
    if len(level) and not np.any(level > least_load):
        raise NoCuttingError("the load is that of air")


def speed_of(
    signals: Floats, rate_hz: float, cutting: Cutting, usual: tuple[float, float] | None
) -> float:
    """The speed that was given, or else the one that shows in the longest pass."""
    if cutting.spindle_speed:
        return cutting.spindle_speed
    blocks = passes.find_blocks(signals, rate_hz, None)
    longest = max(passes.stretches(blocks), key=lambda each: each[1], default=(0, 0))
    cut = signals[:, blocks.samples(*longest)] if longest[1] >= FEWEST_PASS_BLOCKS else signals
    return estimate_rpm(cut, rate_hz, usual)


def orders_within(rate_hz: float, rpm: float) -> int:
    return min(int(HIGHEST_FREQUENCY * rate_hz * 60 / rpm), MOST_ORDERS)


def measure(
    signals: Floats, rate_hz: float, rpm: float, cutting: Cutting, least_load: float, most: int
) -> Spectra:
    """The windows in which the load is above `least_load` and above the recording's own air."""
    if not orders_within(rate_hz, rpm):
        raise UnjudgedError(f"{rate_hz:g} Hz is too slow to see a rotation of {rpm:g} rpm")
    blocks = passes.find_blocks(signals, rate_hz, rpm)
    rows = passes.find_windows(blocks, rate_hz, least_load, most)
    if not rows:
        raise NoCuttingError("there is no steady cutting for two revolutions or more")
    windows = np.stack([signals[:, each] for each in rows])
    windows = windows[~np.isnan(windows).any(axis=(1, 2))]
    if not len(windows):
        raise NoCuttingError("every window has missing values")
    length = windows.shape[2]
    taper = np.hanning(length + 2)[1:-1]
    taper /= taper.sum()
    mean = windows @ taper
    ramp = np.linspace(-1.0, 1.0, length)
    windows = windows - mean[..., None]
    # A slope is fitted under the taper, or the teeth themselves would tilt it.
    windows -= (windows @ (ramp * taper) / (ramp**2 @ taper))[..., None] * ramp
    details = pywt.wavedec(windows, WAVELET, "periodization", _levels(length))[:0:-1]
    details += details[-1:] * (BANDS - len(details))
    return Spectra(
        mean=mean,
        orders=np.stack([_orders(window * taper, rate_hz, rpm) for window in windows]),
        bands=np.stack([np.sqrt(np.mean(detail**2, axis=2)) for detail in details], axis=2),
        ripple=windows.std(axis=2),
        rpm=rpm,
        idle=blocks.idle,
        cutting=cutting,
    )


def _levels(length: int) -> int:
    return int(np.clip(pywt.dwt_max_level(length, WAVELET), 1, BANDS))


def _orders(tapered: Floats, rate_hz: float, rpm: float) -> NDArray[np.complex128]:
    """A window's orders, at the speed near `rpm` at which they hold the most power."""
    length = tapered.shape[1]
    size = PADDING << (length - 1).bit_length()
    power = np.abs(np.fft.rfft(tapered, size)) ** 2
    power = (power / (power.sum(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
    numbers = np.arange(1, orders_within(rate_hz, rpm) + 1)
    nominal = rpm / 60 / rate_hz
    steps = int(SPEED_TOLERANCE * nominal * size * len(numbers)) + EXTRA_SPEEDS
    speeds = nominal * (1 + np.linspace(-SPEED_TOLERANCE, SPEED_TOLERANCE, 2 * steps + 1))
    combs = np.interp(np.outer(speeds, numbers) * size, np.arange(len(power)), power)
    # A high order would otherwise be drawn to the mains' hum, and take the low ones with it.
    hum = np.abs(np.outer(speeds, numbers)[..., None] * rate_hz - MAINS_HZ).min(axis=2)
    combs[(hum < HUM_STEPS * rate_hz / length) & (numbers > LOW_ORDERS)] = 0.0
    speed = speeds[combs.sum(axis=1).argmax()]
    turn = np.exp(-2j * np.pi * speed * (np.arange(length) - (length - 1) / 2))
    waves = np.cumprod(np.broadcast_to(turn, (len(numbers), length)), axis=0)
    orders = np.zeros((len(tapered), MOST_ORDERS), complex)
    orders[:, : len(numbers)] = 2 * np.einsum("cn,kn->ck", tapered, waves)
    return orders
