"""Train and store cutter models from the files that a list names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from cutwatch.cutter.classifiers.paper import PaperModel
from cutwatch.cutter.model import FORMAT, Model, to_text
from cutwatch.cutter.recording import Example
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import cutter_models
from cutwatch.store.sql.tools.cutter_models import ModelVersion
from cutwatch.telemetry import clock
from cutwatch.traces.runs.cutter_files import Listed, read_take


def read_examples(
    rows: Iterable[Listed],
    mapping: Mapping[str, str],
    time_unit: str | None,
    period_s: float | None = None,
) -> list[Example]:
    return [
        Example(
            row.run.name,
            read_take(
                row.run.file, row.cutting, mapping, time_unit, period_s=row.run.period_s or period_s
            ).recording,
            row.state or "",
            row.run.tool,
        )
        for row in rows
    ]


def store_model(
    database: Database, name: str, model: Model, runs: Sequence[Example]
) -> ModelVersion:
    """As the name's next version, which its machines use from their next waveform on."""
    summary: dict[str, object] = {
        "method": model.method,
        "runs": dict(Counter(run.state for run in runs)),
    }
    if isinstance(model, PaperModel):
        summary |= {"signals": [model.channel], "rate_hz": model.rate_hz, "network": model.network}
    else:
        blend = {each.name: round(each.weight, 2) for each in model.judges[0].members}
        summary |= {"signals": list(model.layout.channels), "rate_hz": model.layout.rate_hz}
        summary |= {"tooth_order": model.layout.teeth, "blend": blend}
    with database.write() as connection:
        return cutter_models.add(
            connection, name, to_text(model), created=clock.now(), format=FORMAT, summary=summary
        )
