"""Keep a client that retries many times a second from filling the log."""

import logging
import re

# An outage still shows in the log twice a minute.
WINDOW_S = 30.0


class Repeats(logging.Filter):
    """Passes a line once in each window. Lines that differ only in a duration are the same."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()
        self._since = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if abs(record.created - self._since) >= WINDOW_S:
            self._seen, self._since = set(), record.created
        line = re.sub(r" \(after \d+ms[^)]*\)", "", record.getMessage())
        new = line not in self._seen
        self._seen.add(line)
        return new
