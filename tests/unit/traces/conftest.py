import numpy as np
import pytest


@pytest.fixture
def save(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(content, name="trace.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def table(save):
    """Saves a trace of the given columns, with constant ones for the roles that it needs."""

    def table(time, **columns):
        needed = {"x": 1.0, "spindle_torque": 2.0}
        if "spindle_angle" not in columns:
            needed["spindle_speed"] = 1000.0
        columns = {"time": time, **needed, **columns}
        rows = zip(*(np.broadcast_to(v, len(time)) for v in columns.values()), strict=True)
        lines = [",".join("" if np.isnan(v) else repr(float(v)) for v in row) for row in rows]
        return save("\n".join([",".join(columns), *lines, ""]))

    return table
