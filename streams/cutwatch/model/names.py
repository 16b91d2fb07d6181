"""Names that users give, and ids that derive from facts."""

import hashlib
import re
from unicodedata import normalize

from cutwatch.errors import InputError

LONGEST_NAME = 200
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# What a pasted name brings along unseen: a no-break space, a zero-width one, a byte-order mark.
_PASTED = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None})


def tidy_name(text: str) -> str:
    """The one spelling of all that look alike: trimmed, and in Unicode's composed form."""
    return text.strip() if text.isascii() else normalize("NFC", text.translate(_PASTED)).strip()


def name_key(text: str | None) -> str | None:
    """What a tool or a material is matched by, whatever its letter case or Unicode form."""
    return text and normalize("NFKC", normalize("NFKC", tidy_name(text)).casefold())


def check_name(what: str, text: str) -> str:
    """The name, tidied. It may be any printable text, so that every store and terminal holds it."""
    name = tidy_name(text)
    if not name or len(name) > LONGEST_NAME or UNPRINTABLE.search(name):
        raise InputError(
            f"the {what} {text[:40]!r} must be 1 to {LONGEST_NAME} printable characters"
        )
    return name


def tidy_fields(record: object, *fields: str) -> None:
    """Tidy the names of a frozen record while it is being made. A blank one stays."""
    for field in fields:
        if (text := getattr(record, field)) and (tidy := tidy_name(text)):
            object.__setattr__(record, field, tidy)


def check_fields(record: object, *fields: str) -> None:
    """As `tidy_fields`, but raises InputError for one that is no name."""
    for field in fields:
        if (text := getattr(record, field)) is not None:
            object.__setattr__(record, field, check_name(field, text))


def derive_id(*parts: object) -> str:
    """An id that the same facts always give again."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()
