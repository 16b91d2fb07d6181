"""The settings of a machine that exports traces into a folder."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from cutwatch.settings.adapters import SourceSettings


class FolderSettings(SourceSettings):
    is_live = False

    path: Path
    pattern: str = "*"
    settle_s: Annotated[float, Field(ge=0.1, le=3600)] = 5.0

    @property
    def address(self) -> str:
        return str(self.path)


SETTINGS = FolderSettings
