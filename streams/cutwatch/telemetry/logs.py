"""Log lines for people or as JSON, with no secret in either."""

import json
import logging
import os
import re
from datetime import UTC, datetime

from cutwatch.errors import InputError

FORMAT_VARIABLE = "CUTWATCH_LOG_FORMAT"
FORMATS = ("text", "json")
HIDDEN = "***"
# A shorter one is likely part of ordinary words, and blanking those would give it away.
SHORTEST_SECRET = 6

_SHAPED_LIKE_SECRETS = re.compile(
    r"(?<=://)[^\s/]{1,1000}(?=@)|(?<=whsec_)[A-Za-z0-9+/=]{8,}|(?<=password=)[^\s&]+"
)
_secrets: set[str] = set()


def hide(secret: str) -> str:
    """Keep this out of every later line, whichever library logs it. Returns it."""
    if len(secret) >= SHORTEST_SECRET:
        _secrets.add(secret)
    return secret


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _SHAPED_LIKE_SECRETS.sub(HIDDEN, text)


class Lines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self.as_json = False
        self.role: str | None = None

    def format(self, record: logging.LogRecord) -> str:
        if not self.as_json:
            return redact(f"cutwatch: {super().format(record)}")
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "role": self.role,
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if record.exc_info and record.exc_info[0]:
            fields["exception"] = redact(self.formatException(record.exc_info))
        return json.dumps(fields)

    def last_words(self, error: Exception) -> str:
        """The line with which a command gives up."""
        fields = {"name": "cutwatch", "levelname": "ERROR", "msg": str(error)}
        return self.format(logging.makeLogRecord(fields))


LINES = Lines()


def start_logging() -> None:
    """Raises InputError if the variable names no format."""
    handler = logging.StreamHandler()
    handler.setFormatter(LINES)
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    wanted = os.environ.get(FORMAT_VARIABLE) or "text"
    LINES.as_json = wanted == "json"
    if wanted not in FORMATS:
        raise InputError(f"{FORMAT_VARIABLE}: {wanted!r} is not one of {', '.join(FORMATS)}")
    logging.captureWarnings(LINES.as_json)
