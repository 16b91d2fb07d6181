"""Compress a piece of a cut's samples without loss. schemas/packed_samples.avsc has the form.

Controls round what they report, so most columns are whole numbers of some unit. Those numbers
change little from row to row, and their differences compress far better than floats do.
"""

import cramjam
import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.kernel.stage import entry
from cutwatch.model.samples import AS_BITS, RECIPE_WORDS, CutSamples, PackedSamples

# A column that needs more is kept as the bits of its floats.
MOST_DECIMALS = 6
# The differences are nearly noise, so a higher level finds little more.
QUICKEST = 1


def pack(piece: CutSamples) -> PackedSamples:
    words = np.frombuffer(piece.rows, "<i4").reshape(-1, 2 + len(piece.signals))
    count, columns = words.shape
    whole = np.empty(columns * (RECIPE_WORDS + count), "<i4")
    recipes = whole[: columns * RECIPE_WORDS].reshape(columns, RECIPE_WORDS)
    planes = whole[columns * RECIPE_WORDS :].view("u1").reshape(columns, 4, count)
    _take_steps(words, words.view("<f4"), np.empty(count, np.int64), recipes, planes)
    return PackedSamples(
        cut=piece.cut,
        machine=piece.machine,
        first_sequence=piece.first_sequence,
        count=count,
        signals=piece.signals,
        columns=bytes(cramjam.zstd.compress(whole.tobytes(), QUICKEST)),
    )


def prepare_packing() -> None:
    """Compile it, or load it from numba's cache, before a cut has to wait for that."""
    pack(CutSamples(cut="", machine="", first_sequence=0, signals=(), rows=b""))


@entry
def _take_steps(
    words: NDArray[np.int32],
    values: NDArray[np.float32],
    numbers: NDArray[np.int64],
    recipes: NDArray[np.int32],
    planes: NDArray[np.uint8],
) -> None:
    """`words` and `values` are the same rows. The first two words of each are its sequence."""
    count, columns = words.shape
    for column in range(columns):
        decimals, scale, row = (0 if column >= 2 else AS_BITS), 1.0, 0
        while row < count and decimals != AS_BITS:
            scaled = np.rint(values[row, column] * scale)
            if abs(scaled) < 2.0**31 and np.float32(scaled / scale) == values[row, column]:
                numbers[row], row = scaled, row + 1
            else:
                decimals = decimals + 1 if decimals < MOST_DECIMALS else AS_BITS
                scale, row = scale * 10, 0
        unit = 0
        for row in range(count):
            if decimals == AS_BITS:
                numbers[row] = words[row, column]
            rest = abs(numbers[row] - numbers[0])
            while rest and unit != 1:
                unit, rest = rest, unit % rest
        unit = unit if 0 < unit < 2**31 else 1
        # A position moves steadily, so its steps differ less than it does.
        of_steps = of_changes = 0
        for row in range(2, count):
            step = numbers[row] - numbers[row - 1]
            of_steps += abs(step)
            of_changes += abs(step - numbers[row - 1] + numbers[row - 2])
        twice = of_changes < of_steps
        recipes[column, 0], recipes[column, 1] = decimals, numbers[0] if count else 0
        recipes[column, 2], recipes[column, 3] = unit, twice
        before = 0
        for row in range(count):
            step = (numbers[row] - numbers[row - 1]) // unit if row else 0
            told = np.int32(step - before)
            before = step if twice else 0
            # Zigzag: small steps of either sign leave their high bytes zero.
            zigzag = (told << 1) ^ (told >> 31)
            for plane in range(4):
                planes[column, plane, row] = zigzag >> 8 * plane
