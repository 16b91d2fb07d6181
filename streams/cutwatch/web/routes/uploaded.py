"""Uploaded files as traces and plans. A file's name is only ever a label, never a path."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from cutwatch.errors import InputError
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.model.names import LONGEST_NAME
from cutwatch.model.recording import Stream, describe
from cutwatch.traces import Run
from cutwatch.traces.plans import program_of
from cutwatch.traces.programs import ProgramFile

# What the form calls each option of the commands.
FIELDS = {"map": "the role", "time-unit": "the unit of time", "period": "the period"}


@dataclass(frozen=True)
class Saved:
    path: Path
    label: str


@contextmanager
def saved(*groups: Sequence[UploadFile]) -> Iterator[list[list[Saved]]]:
    """Each group's files, on disk for the length of the block, whose errors name their labels."""
    with TemporaryDirectory(prefix="cutwatch-upload-") as folder:
        labels: dict[str, str] = {}

        def save(upload: UploadFile) -> Saved:
            path = Path(folder) / f"{len(labels)}.upload"
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            name = re.split(r"[/\\]", upload.filename or "")[-1]
            label = "".join(filter(str.isprintable, name)).strip()[:LONGEST_NAME] or "upload"
            labels[str(path)] = label
            return Saved(path, label)

        try:
            yield [[save(upload) for upload in group] for group in groups]
        except InputError as error:
            message = str(error)
            for path, label in labels.items():
                message = message.replace(path, label)
            raise type(error)(for_a_form(message)) from None


def for_a_form(message: str) -> str:
    """Its first line, which names the cause. The rest is a command line to complete."""
    cause = message.partition("\n")[0]
    return re.sub(r"--(map|time-unit|period)\b", lambda option: FIELDS[option[1]], cause)


def program_file(program: Saved, subprograms: Sequence[Saved]) -> ProgramFile:
    """A subprogram is found by its label, whatever its suffix."""
    beside = {each.label.rpartition(".")[0]: each.path for each in subprograms}
    beside |= {each.label: each.path for each in subprograms}
    return ProgramFile(program.path, program.label, beside)


def streams_of(
    plant: OfflinePlant,
    traces: Sequence[Saved],
    named: Run,
    program: Saved | None,
    subprograms: Sequence[Saved],
) -> Iterator[Stream]:
    """As the commands read the same files. `named` gives the machine, tool and material."""
    planned = program_of(program_file(program, subprograms)) if program else None
    for stream in plant.streams(replace(named, file=each.path, name=each.label) for each in traces):
        context = describe(
            stream.trace,
            program=program.label if program else None,
            program_digest=planned.digest if planned else None,
            tool=named.tool,
            material=named.material,
        )
        yield replace(stream, context=context, program=planned)
