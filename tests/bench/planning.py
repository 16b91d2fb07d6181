"""Times the NC reader at 10,000 and 100,000 blocks: python tests/bench/planning.py"""

import time
from contextlib import suppress

from cutwatch.errors import InputError
from cutwatch.nc import read_program


def turning(index):
    diameter = 200 - index * 0.004
    return [f"G0 X{diameter:.3f} Z2", "G1 Z-40 F0.25", f"G0 X{diameter + 1:.3f}", "Z2"]


def parameters(index):
    return [
        f"R1={200 - index * 0.004:.3f}",
        f"IF R1>{index % 7} GOTOF PASS_{index}",
        f"PASS_{index}: G0 X=R1 Z=2+{index}/100000",
        f"G1 Z=-40-SIN({index}) F0.25",
    ]


def milling(index):
    y = index * 0.02
    return [
        f"G1 X90. Y{y:.3f} F900.",
        f"G3 Y{y + 0.01:.3f} J.005",
        f"G1 X0. Z{-1 - index * 1e-5:.5f}",
        f"G2 Y{y + 0.02:.3f} J.005",
    ]


PROGRAMS = {
    "Fanuc turning": ("G21 G18\nT0101\nG50 S3000\nG96 S200 M3", turning),
    "Sinumerik, an expression a block": ("G18 DIAMON\nT1 D1\nG96 S200 LIMS=3000 M3", parameters),
    "Milling, half of it half circles": ("G21 G17\nT1 M6\nS5000 M3\nG0 X0 Y0 Z-1", milling),
}


def seconds(text):
    start = time.process_time()
    with suppress(InputError):
        read_program(text, "part.nc", lambda _: None)
    return time.process_time() - start


def main():
    print(f"{'CPU seconds':36}{'10,000':>8}{'100,000':>9}{'ratio':>7}")
    for name, (head, four_blocks) in PROGRAMS.items():
        times = []
        for count in (100, 10_000, 100_000):
            blocks = (block for index in range(count // 4) for block in four_blocks(index))
            text = "\n".join([head, *(f"N{n} {block}" for n, block in enumerate(blocks, 1))])
            times.append(seconds(text))
        _, short, long = times  # The first run builds the parser.
        print(f"{name:36}{short:8.2f}{long:9.2f}{long / short:7.1f}")
    endless = "G18 DIAMON\nAGAIN: G0 X50 Z2\nG1 Z-20 F0.2\nGOTOB AGAIN"
    print(f"An endless loop is refused after {seconds(endless):.1f} s")


if __name__ == "__main__":
    main()
