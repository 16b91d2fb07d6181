"""XML from users and machines. A DOCTYPE is refused, so no entity is ever declared or fetched."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from lxml import etree

from cutwatch.errors import InputError

# An lxml element, whose class has no public name.
Element: TypeAlias = Any


def local_name(element: Element) -> str:
    """The tag without its namespace, which differs with each version of a format."""
    return str(element.tag).rpartition("}")[2]


def parse(content: bytes) -> Element:
    """The root of a whole document. Raises InputError."""
    *_, root = walk([content])
    return root


def root_name(chunks: Iterable[bytes]) -> str:
    """Reads only as far as the first element."""
    prolog = _Prolog()
    for chunk in chunks:
        if prolog.read(chunk):
            return prolog.root
    raise InputError("the XML ends before its first element; the file is truncated")


def walk(chunks: Iterable[bytes]) -> Iterator[Element]:
    """Each element once it is complete, the root last. `forget` those that are done with."""
    prolog = _Prolog()
    parser = etree.XMLPullParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    cause = "this is not valid XML"
    try:
        for chunk in chunks:
            prolog.read(chunk)
            parser.feed(chunk)
            for _, element in parser.read_events():
                yield element
        cause = "the XML stops early, so it is truncated"
        parser.close()
        for _, element in parser.read_events():
            yield element
    except etree.XMLSyntaxError as error:
        raise _invalid(error, cause) from None


def forget(element: Element) -> None:
    """Free an element and the siblings before it."""
    element.clear()
    while (before := element.getprevious()) is not None:
        element.getparent().remove(before)


def _invalid(error: etree.XMLSyntaxError, cause: str) -> InputError:
    detail = re.sub(r"\s*, line \d+, column \d+$", "", error.msg or "").strip()
    return InputError(f"line {error.lineno or 1}: {cause} ({' '.join(detail.split())[:120]})")


class _RootFoundError(Exception):
    pass


class _Prolog:
    """A parser's target that stops at a DOCTYPE, or at the first element."""

    def __init__(self) -> None:
        self.root = ""
        self._parser = etree.XMLParser(target=self, resolve_entities=False)

    def read(self, chunk: bytes) -> bool:
        try:
            if not self.root:
                self._parser.feed(chunk)
        except _RootFoundError:
            pass
        except etree.XMLSyntaxError as error:
            raise _invalid(error, "this is not valid XML") from None
        return bool(self.root)

    def doctype(self, *_: object) -> None:
        raise InputError("the XML has a DOCTYPE, which no control writes; entities are refused")

    def start(self, tag: str, *_: object) -> None:
        self.root = tag.rpartition("}")[2]
        raise _RootFoundError

    def close(self) -> None:
        pass
