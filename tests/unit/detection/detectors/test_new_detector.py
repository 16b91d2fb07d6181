"""The contributors' example of a new detector, built from its page in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cutwatch
from cutwatch import sim
from cutwatch.api import Plant, Run
from cutwatch.traces import write_trace
from manual import section_of

# The facing conditions that draw about 22 and 40 Nm.
LIGHT, HEAVY = 3, 4
CHECK = """
import json, sys
from pathlib import Path
from cutwatch.api import Plant, Run

reports = Plant(sys.argv[1]).check(Run(Path(file), "lathe") for file in sys.argv[2:])
found = [[each for alarm in report.alarms for each in alarm.findings] for report in reports]
print(json.dumps([[(each.detector, each.kind, each.limit) for each in run] for run in found]))
"""


def source_with_the_example(root):
    shutil.copytree(Path(cutwatch.__file__).parent, root / "cutwatch")
    section = section_of("contributing.md", "A new detector")
    (file, code), (registry, line) = re.findall(
        r"```python\n# streams/(\S+)\n(.*?)```", section, re.DOTALL
    )
    assert line.count("\n") == 1
    (root / file).write_text(code)
    (root / registry).write_text((root / registry).read_text().replace("\n)\n", f"\n{line})\n"))
    return root


def test_one_file_and_one_line_alarm_on_the_heavy_cut_alone(tmp_path):
    lathe, *_ = sim.build_fleet(seed=1)
    home, air = tmp_path / "home", tmp_path / "air.csv"
    write_trace(sim.parameterisation_run(lathe, seed=0), air)
    Plant(home).calibrate([Run(air, "lathe")])
    files = {condition: tmp_path / f"{condition}.csv" for condition in (LIGHT, HEAVY)}
    for condition, file in files.items():
        write_trace(sim.simulate(lathe, sim.facing(condition), seed=1).trace, file)

    source = source_with_the_example(tmp_path / "source")
    path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    checked = subprocess.run(
        [sys.executable, "-c", CHECK, home, *files.values()],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )

    assert checked.returncode == 0, checked.stderr
    assert json.loads(checked.stdout) == [[], [["rating", "load_rose", 35.0]]]
