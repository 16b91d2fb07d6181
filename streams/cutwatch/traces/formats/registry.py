"""Which format a file has, told from its content. A parser is imported when it is needed."""

import codecs
import re
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.traces.files import read_bytes, refuse_binary
from cutwatch.traces.formats.csv.table import CsvTable
from cutwatch.traces.formats.table import Table

# A day of eight Sinumerik signals at 2 ms is about 3,300 MiB as CSV, and 7,000 MiB as XML.
LIMIT_MIB = 16 * 1024
HEAD_BYTES = 2**18

# An adapter's commands, then a time (or milliseconds, or nothing), a key and a value.
_SHDR = re.compile(
    rb"(?:\*[^\n]*\n\s*)*+(?:\d{4}-\d\d-\d\d[T ][^|\s,;]+|[\d.]*)\|[^|\s\d.-][^|\n]*\|"
)
_SHDR_LINE = re.compile(rb"^\d{4}-\d\d-\d\d[T ][^|\s,;]+\|[^|\s\d.-][^|\n]*\|", re.MULTILINE)
_PACKED = {b"PK\3\4": "a zip archive or an Excel workbook", b"\x1f\x8b": "a gzip archive"}


def open_table(path: Path, *, chain: bool = True) -> Table:
    """With `chain`, a Sinumerik Edge file stands for every file of its recording."""
    head = read_bytes(path, LIMIT_MIB, HEAD_BYTES)
    whole = len(head) < HEAD_BYTES
    if head.startswith(b"PAR1\x15") or (head.startswith(b"PAR1") and b"\0" in head):
        from cutwatch.traces.formats.parquet.table import ParquetTable

        return ParquetTable(path)
    for magic, kind in _PACKED.items():
        if head.startswith(magic):
            raise InputError(f"this is a binary file, {kind}; unpack it, or save it as CSV")
    refuse_binary(head)
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    # A browser puts this sentence above the XML that it shows, and a streaming agent a boundary.
    if text.startswith((b"<", b"This XML file")) or re.match(rb"--[^<]+<(\?xml|MTConnect)", text):
        return _open_xml(path)
    if re.match(rb'\{|\[\s*[\[{"]', text):
        from cutwatch.traces.formats.edge.table import EdgeTable

        return EdgeTable(path, head, chain=chain)
    if text.startswith(b"%") and re.search(rb"%TNCscope|%\[(?:GLOBAL|CURVE\d+|DATA)\]", text):
        from cutwatch.traces.formats.tncscope.table import TncScopeTable

        return TncScopeTable(path, head, whole=whole)
    # A log that was cut out of a longer one may start in the middle of a line.
    if b"|" in text and (_SHDR.match(text) or len(_SHDR_LINE.findall(text)) > 2):
        from cutwatch.traces.formats.mtconnect.table import open_shdr

        return open_shdr(path)
    return CsvTable.open(path, head, whole=whole)


def _open_xml(path: Path) -> Table:
    from cutwatch.traces.files import xml_chunks
    from cutwatch.traces.formats import safe_xml
    from cutwatch.traces.formats.mtconnect import devices_files
    from cutwatch.traces.formats.mtconnect import table as mtconnect_table
    from cutwatch.traces.formats.trace_xml.table import TraceXmlTable

    root = safe_xml.root_name(xml_chunks(path))
    if root in ("traceSession", "traceData"):
        return TraceXmlTable(path)
    if root == "MTConnectStreams":
        return mtconnect_table.open_streams(path)
    if root == "MTConnectDevices":
        return devices_files.DevicesTable(path)
    raise InputError(
        f"this XML starts with <{root[:40]}>, so it is neither a Sinumerik trace "
        "(<traceSession>) nor MTConnect samples (<MTConnectStreams>)"
    )
