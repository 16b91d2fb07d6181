"""A column of JSON that is compressed, for the records that grow with production.

Each is too short to compress alone, so zlib is primed with the words that such records have.
"""

import zlib
from typing import Any

import pydantic_core
import sqlalchemy as sa

# Stored records cannot be read with any other, so it must never change. A new field needs no entry.
WORDS = (
    b'{"channel":1,"tool":null,"since":"20","from_fresh":false,"parts":1,"part_length":,'
    b'"part_times_s":[],"forces":{"thrust":{"gauges":{" z_current":{"offset":-0.0,"variance":0.0,'
    b'"limit_versions":[]}},"raw":0.0,"error":0.0,"first":[0.0],"latest":[0.0],"unread":0},'
    b'"torque":{"gauges":{"cycles":[{"time":"hardness":0.0,"disturbed_cycles":0,'
    b'"since_damage":null,"overdue":null,"overdue_length":0.0,"lives":[]}'
    b'{"cut":"","operation":"","channel":1,"tool":"","time":"20Z","length":,"loads":[{"force":'
    b'"torque","signal":"spindle_torque","load":,"error":0.0},{"force":"thrust","signal":'
    b'"z_current","load":0.,"error":0.0}],"limit_versions":[],"disturbed":false,"mishap":null}'
    b'"unmonitored","why_not_ok":{"code":"","details":[]},"spindle_current","spindle_load","y",'
    b'{"id":"","machine":"","context":{"stream":"","event":"state","period_s":0.008,"signals":'
    b'["x","z","spindle_speed","spindle_torque","x_current","z_current"],"recorded":false,'
    b'"simulated":false,"program":null,"program_digest":null,"block":null,"tool":"","material":'
    b'"steel","part":null,"order":null,"channel":1,"spindle":1,"channels":[]},"time":"20Z",'
    b'"start_s":,"end_s":,"start_sequence":,"end_sequence":,"length":,"verdict":"ok",'
    b'"why_not_ok":null,"findings":[],"watch":"own","signature":{"start":[,0.0,],"direction":'
    b'[-0.00,0.0,-0.9999],"speed_rpm":,"feed_mm_rev":0.,"one_layer":false,"ramping":false,"order":'
    b'{"number":0,"from_first":[0.0,0.0,0.0],"crowded":false,"repeats":false},"earlier":[],'
    b'"goes_on":false,"before":null,"life":null},"feature":null,"air":{"ticks":16.0,"load":,'
    b'"speed_rpm":,"noise":0.,"friction_ratio":0.9,"axis_warmths":[],"axis_errors":[]},"load":,'
    b'"loaded":true,"why_no_reference":null,"learning":false,"operation":"","limit_versions":[],'
    b'"source_machines":[""],"levels":[{"signal":"spindle_torque","load":,"share":1.0,"error":0.0},'
    b'{"signal":"z_current","load":0.,"share":0.9,"error":0.0}],"shared_spindle":false,'
    b'"recent_level":1.0,"number":1}'
)
# Its tables are small, as they are copied for each record.
_PRIMED = zlib.compressobj(level=3, wbits=12, memLevel=4, zdict=WORDS)


def pack_json(plain: object) -> bytes | None:
    if plain is None:
        return None
    packer = _PRIMED.copy()
    return packer.compress(pydantic_core.to_json(plain)) + packer.flush()


class PackedJson(sa.TypeDecorator[Any]):
    """An object. One that release 0.1.0 stored is plain text, which no zlib header resembles."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: object, _: sa.Dialect) -> bytes | None:
        return pack_json(value)

    def process_result_value(self, value: bytes | str | None, _: sa.Dialect) -> Any:
        if isinstance(value, bytes) and not value.startswith(b"{"):
            try:
                value = zlib.decompressobj(zdict=WORDS).decompress(value)
            except zlib.error as error:
                raise ValueError(f"a stored record is damaged: {error}") from None
        return value and pydantic_core.from_json(value)
