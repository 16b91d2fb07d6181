"""Every secret is given in one of three ways: `NAME`, `NAME_env` or `NAME_file`.

Those are the secret itself, the name of a variable that holds it, or a file that does.
"""

import os
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, SecretStr, model_validator

from cutwatch.errors import InputError
from cutwatch.telemetry.logs import hide


def in_home(home: Path, path: Path) -> Path:
    """A path of the settings, which is relative to the plant's home unless it is absolute."""
    return home / os.path.expanduser(path)  # noqa: PTH111 - Path's own raises for an unknown user.


def read_secret(
    name: str, value: SecretStr | None, variable: str | None, file: Path | None, home: Path
) -> str | None:
    """The secret, which no later log line will show. Raises InputError if it cannot be had."""
    if variable:
        if not (secret := os.environ.get(variable)):
            raise InputError(f"{name}_env: the variable {variable} is not set")
        return hide(secret)
    if file:
        return hide(_only_line(in_home(home, file), f"{name}_file"))
    return hide(value.get_secret_value()) if value else None


def _only_line(path: Path, setting: str) -> str:
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except OSError as error:
        raise InputError(f"{path}: {setting}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path}: {setting}: it is not UTF-8 text") from None
    if len(lines) != 1 or not lines[0].isprintable():
        raise InputError(f"{path}: {setting}: it must hold one line, the secret")
    return lines[0]


class Login(BaseModel):
    """The settings by which any section signs in to its server."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)
    # What stands before a setting's name in an error, such as "security.kafka.".
    section: ClassVar[str] = ""

    username: str | None = None
    password: SecretStr | None = None
    password_env: Annotated[
        str | None, Field(validation_alias=AliasChoices("password_env", "password_variable"))
    ] = None
    password_file: Path | None = None

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if sum(map(bool, (self.password, self.password_env, self.password_file))) > 1:
            raise ValueError("give only one of password, password_env and password_file")
        if self.has_password and not self.username and self.needs_username():
            raise ValueError("a password needs a username")
        return self

    def needs_username(self) -> bool:
        """False where the server has a default user, or its URL can name one."""
        return True

    @property
    def has_password(self) -> bool:
        return bool(self.password or self.password_env or self.password_file)

    def read_password(self, home: Path = Path()) -> str | None:
        """Read anew at each call, so that a changed file needs no restart."""
        name = f"{self.section}password"
        return read_secret(name, self.password, self.password_env, self.password_file, home)
