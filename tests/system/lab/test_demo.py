import json
import subprocess
import sys


def test_the_demo_raises_a_simulated_alarm_and_leaves_the_real_plant_alone(site):
    site.environment["CUTWATCH_DATABASE"] = f"sqlite:///{site.home / 'real.db'}"
    with site.started("demo", "--json", ready=False) as demo:
        alarm = json.loads(demo.stdout.readline())

    assert alarm["simulated"] is True
    assert (alarm["machine"], alarm["cause"]) == ("L2", "collision")
    assert [path.name for path in site.home.iterdir()] == ["cutwatch.toml"]


def test_the_demo_stops_by_itself(site):
    assert "cutwatch ready" in site.run("demo", "--seconds", "0.2").stdout


def test_help_loads_neither_numba_nor_faust():
    command = [sys.executable, "-X", "importtime", "-m", "cutwatch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint({"numba", "faust", "numpy", "sqlalchemy"})
