"""Rename and remove machines, and move their limits between plants."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, File, Response, UploadFile
from pydantic import Field

from cutwatch.admin import limit_files
from cutwatch.errors import InputError
from cutwatch.jobs.recompute.passes import recompute
from cutwatch.model.names import tidy_name
from cutwatch.processors.housekeeping import machines
from cutwatch.processors.housekeeping.machines import Tidied
from cutwatch.store.sql.housekeeping.moving import Moved
from cutwatch.web.routes.shapes import Name, OptionalName, Remark, Typed
from cutwatch.web.routes.uploaded import saved
from cutwatch.web.security.access import Engineer
from cutwatch.web.services import Served

router = APIRouter(tags=["housekeeping"])


class Renaming(Remark):
    name: Name = Field(description="The machine's new name.")


class Removal(Remark):
    confirm: str = Field(description="The machine's name again, as it cannot be undone.")


class LimitsUpload(Remark):
    file: UploadFile = Field(description="What `limits export` or `/api/limits` wrote.")
    machine: OptionalName = Field(None, description="Its name here; by default, as in the file.")


@dataclass(frozen=True)
class Imported:
    machines: list[Moved]
    message: str


@router.post("/machines/{machine:path}/rename")
def rename_machine(services: Served, by: Engineer, machine: Typed, to: Renaming) -> Tidied:
    """With its limits, cuts, alarms, tools and settings. It is refused while the machine sends."""
    plant = services.settings, services.database
    done = machines.rename_machine(*plant, machine, to.name, to.as_author(by))
    services.forget(machine, renamed=to.name)
    return done


@router.post("/machines/{machine:path}/remove")
def remove_machine(services: Served, by: Engineer, machine: Typed, removal: Removal) -> Tidied:
    """With its limits, cuts, alarms, tools and settings, for good."""
    if tidy_name(removal.confirm) != machine:
        raise InputError(f"confirm it with the machine's name, {machine[:40]}")
    plant = services.settings, services.database
    done = machines.remove_machine(*plant, machine, removal.as_author(by))
    services.forget(machine)
    return done


@router.get("/limits", response_class=Response)
def export_limits(services: Served, machine: Typed) -> Response:
    """A file of the machine's calibration and references, for another plant to import."""
    with services.heavy_job(), TemporaryDirectory(prefix="cutwatch-export-") as folder:
        limit_files.export_limits(services.settings, path := Path(folder, "limits"), machine)
        saving = f"attachment; filename*=UTF-8''{quote(machine, '')}.limits"
        headers = {"Content-Disposition": saving}
        return Response(path.read_bytes(), headers=headers, media_type="application/vnd.sqlite3")


@router.post("/uploads/limits")
def import_limits(
    services: Served, by: Engineer, upload: Annotated[LimitsUpload, File()]
) -> Imported:
    """Take in another plant's file, and prove its limits here. The plant keeps all that it has."""
    with services.heavy_job(), saved([upload.file]) as [[file]]:
        author = upload.as_author(by)
        moved = limit_files.import_limits(services.settings, file.path, author, upload.machine)
        recompute(services.database)
    services.publish()
    return Imported(moved, " ".join(each.as_imported for each in moved) or "It holds no machine.")
