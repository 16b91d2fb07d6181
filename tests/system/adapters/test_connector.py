"""The contributors' example of a new protocol, built from its page in a copy of the source."""

import json
import os
import re
import shutil
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import cutwatch
from controls import EPOCH

PAGE = Path(__file__).parents[3] / "docs" / "contributing.md"
SAMPLES = 50


class Control(socketserver.StreamRequestHandler):
    """Hangs up after its samples, and repeats them on the next connection."""

    def handle(self):
        for row in range(SAMPLES):
            values = {"z": -0.1 * row, "spindle_speed": 900, "spindle_load": 20, "tool": 6}
            sample = {"sequence": row, "time": EPOCH + 0.008 * row, **values}
            self.wfile.write(json.dumps(sample).encode() + b"\n")


@pytest.fixture(scope="module")
def section():
    return PAGE.read_text().partition("## A new protocol\n")[2].partition("\n## ")[0]


@pytest.fixture(scope="module")
def source(section, tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    shutil.copytree(Path(cutwatch.__file__).parent, root / "cutwatch")
    *files, (registry, line) = re.findall(r"```python\n# streams/(\S+)\n(.*?)```", section, re.S)
    [folder] = {(root / name).parent for name, _ in files}
    folder.mkdir()
    (folder / "__init__.py").touch()
    for name, code in files:
        (root / name).write_text(code)
    assert line.count("\n") == 1
    opening = "PROTOCOLS = {\n"
    (root / registry).write_text((root / registry).read_text().replace(opening, opening + line))
    return root


def try_adapter(source, home, settings):
    (home / "cutwatch.toml").write_text(settings)
    path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-c", "from cutwatch.cli import main; main()"]
    return subprocess.run(
        [*command, "adapter", "--test", "2", "--json", "--home", home],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


def test_the_example_reads_a_control_and_its_settings_are_checked(section, source, tmp_path):
    [settings] = re.findall(r"```toml\n(.*?)```", section, re.S)
    with socketserver.TCPServer(("127.0.0.1", 0), Control) as control:
        settings = settings.replace("lathe-9:7000", "{}:{}".format(*control.server_address))
        threading.Thread(target=control.serve_forever, daemon=True).start()
        try:
            tried = try_adapter(source, tmp_path, settings)
            refused = try_adapter(source, tmp_path, settings.replace("= 8", "= 8000"))
        finally:
            control.shutdown()

    assert tried.returncode == 0, tried.stderr
    report = json.loads(tried.stdout)
    assert (report["samples"], report["gaps"], report["tool"]) == (SAMPLES, 0, "6")
    assert refused.returncode == 2
    assert "machines.lathe-9.adapter.period_ms" in refused.stderr
