"""The five-lathes data set, as a fleet."""

import csv
import tempfile

from common import DATA

from cutwatch.api import Plant, Run, read_run_list
from fleets import Fleet, Trial


def five_lathes():
    folder = DATA / "five-lathes"
    read = Plant(tempfile.gettempdir() + "/no-plant").streams
    with (folder / "truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    runs = read(read_run_list(folder / "runs.csv"))
    return Fleet(
        list(
            read(Run(file, file.stem) for file in sorted((folder / "parameterisation").iterdir()))
        ),
        [
            Trial(s, int(s.context.program[4]))
            for s in read(read_run_list(folder / "references.csv"))
        ],
        [
            Trial(stream, int(row["condition"]), row["case"], float(row["onset_s"] or 0))
            for stream, row in zip(runs, truth, strict=True)
        ],
    )
