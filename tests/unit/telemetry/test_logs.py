import json
import logging
import sys

import pytest

from cutwatch.telemetry.logs import Lines, hide


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "cannot reach redis://:swordfish@cache:6379/0",
        "postgresql://me:x@swordfish@db/plant refused",
        "host=db password=swordfish user=me",
        "signing with whsec_swordfishswordfish",
        f"a library repeats {hide('registered swordfish')}",
    ],
)
def test_no_secret_reaches_a_line_or_its_traceback(text, as_json):
    lines = Lines()
    lines.as_json = as_json
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.LogRecord("x", logging.WARNING, "", 0, "%s\n!", (text,), sys.exc_info())

    line = lines.format(record)

    assert "swordfish" not in line
    assert line.count("***") == 2
    if as_json:
        assert "\n" not in line
        assert json.loads(line).keys() == {
            "time",
            "level",
            "role",
            "logger",
            "message",
            "exception",
        }
