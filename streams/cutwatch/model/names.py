"""Names that users give, and ids that derive from facts."""

import hashlib
import re

from cutwatch.errors import InputError

LONGEST_NAME = 200
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_name(what: str, text: str) -> str:
    """A name may be any printable text, so that every store and terminal can hold it."""
    if not text.strip() or len(text) > LONGEST_NAME or UNPRINTABLE.search(text):
        raise InputError(
            f"the {what} {text[:40]!r} must be 1 to {LONGEST_NAME} printable characters"
        )
    return text


def derive_id(*parts: object) -> str:
    """An id that the same facts always give again."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()
