"""Which format a file has, told from its content. A new format is a folder and one line here."""

import re
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from cutwatch.errors import InputError
from cutwatch.traces.files import decode, read_bytes, xml_chunks
from cutwatch.traces.formats import safe_xml
from cutwatch.traces.formats.table import HEAD_BYTES, Table, TraceFile

# A day of eight Sinumerik signals at 2 ms is about 3,300 MiB as CSV, and 7,000 MiB as XML.
LIMIT_MIB = 16 * 1024

_DATE, _KEY = r"\d{4}-\d\d-\d\d[T ][^|\s,;]+", r"\|[^|\s\d.-][^|\n]*\|"
# What opens a file whose text starts so; the first match counts. It is imported only then.
_BY_START = {
    # A browser puts this sentence above the XML that it shows, and a streaming agent a boundary.
    r"<|This XML file|--[^<]+<(?:\?xml|MTConnect)": "registry:open_xml",
    r'\{|\[\s*[\[{"]': "edge.table:EdgeTable",
    r"(?=%)(?s:.*)%(?:TNCscope|\[(?:GLOBAL|CURVE\d+|DATA)\])": "tncscope.table:TncScopeTable",
    # An adapter's commands, then a time (or milliseconds, or nothing), a key and a value.
    rf"(?:\*[^\n]*\n\s*)*+(?:{_DATE}|[\d.]*){_KEY}": "mtconnect.table:open_shdr",
    # A log that was cut out of a longer one may start in the middle of a line.
    rf"(?>(?s:.*?)\n{_DATE}{_KEY}){{3}}": "mtconnect.table:open_shdr",
    "": "csv.table:open_csv",
}
_BY_XML_ROOT = {
    "traceSession": "trace_xml.table:TraceXmlTable",
    "traceData": "trace_xml.table:TraceXmlTable",
    "MTConnectStreams": "mtconnect.table:open_streams",
    "MTConnectDevices": "mtconnect.devices_files:DevicesTable",
}
_PACKED = {b"PK\3\4": "a zip archive or an Excel workbook", b"\x1f\x8b": "a gzip archive"}


def open_table(path: Path, *, chain: bool = True) -> Table:
    """With `chain`, a Sinumerik Edge file stands for every file of its recording."""
    head = read_bytes(path, LIMIT_MIB, HEAD_BYTES)
    file = TraceFile(path, head, chain)
    if head.startswith(b"PAR1\x15") or (head.startswith(b"PAR1") and b"\0" in head):
        return _open("parquet.table:ParquetTable", file)
    for magic, kind in _PACKED.items():
        if head.startswith(magic):
            raise InputError(f"this is a binary file, {kind}; unpack it, or save it as CSV")
    if b"\0" in head:
        raise InputError("this is a binary or UTF-16 file, not CSV text; save it as CSV in UTF-8")
    text = decode(head).lstrip()
    return _open(next(name for start, name in _BY_START.items() if re.match(start, text)), file)


def open_xml(file: TraceFile) -> Table:
    root = safe_xml.root_name(xml_chunks(file.path))
    if root not in _BY_XML_ROOT:
        raise InputError(
            f"this XML starts with <{root[:40]}>, so it is neither a Sinumerik trace "
            "(<traceSession>) nor MTConnect samples (<MTConnectStreams>)"
        )
    return _open(_BY_XML_ROOT[root], file)


def _open(name: str, file: TraceFile) -> Table:
    opener: Callable[[TraceFile], Table] = resolve_name(f"{__package__}.{name}")
    return opener(file)
