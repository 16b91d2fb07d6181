"""The console and REST API as a role, and the users and tokens that may reach them."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import common_options, settings, stop_signal, wants_json
from cutwatch.cli.output import print_json, print_table, tell
from cutwatch.cli.running.observed import observed, when_ready
from cutwatch.cli.running.roles import supervised_option

if TYPE_CHECKING:
    from cutwatch.store.sql.accounts import Kind, Role

# The console runs at a lower priority, so that it takes no CPU time from a monitor.
NICENESS = 3

pem_file = click.Path(exists=True, dir_okay=False, path_type=Path)
role_option = click.option(
    "--role",
    type=click.Choice(["viewer", "operator", "engineer"]),
    required=True,
    help="A viewer reads; an operator also answers alarms; an engineer also changes limits.",
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs sign-in.")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any.  [default: 8640]")
@click.option("--sign-in", is_flag=True, help="Need sign-in on loopback too, as behind a proxy.")
@click.option("--certificate", type=pem_file, help="Serve HTTPS with this PEM chain.")
@click.option("--key", type=pem_file, help="The certificate's private key, if it is apart.")
@click.option("--socket", "inherited", type=int, hidden=True)
@supervised_option
@common_options
@observed
def serve(
    host: str,
    port: int | None,
    sign_in: bool,
    certificate: Path | None,
    key: Path | None,
    inherited: int | None,
    supervised: bool,
) -> None:
    """Serve the console and the REST API."""
    if key and not certificate:
        raise click.UsageError("--key needs --certificate.")
    stop = stop_signal(supervised)
    if supervised:
        os.nice(NICENESS)
    from cutwatch.host.console import DEFAULT_PORT, address_of, listen
    from cutwatch.store.sql.database import Database
    from cutwatch.web.server import needs_sign_in, run_server

    plant, to_errors = settings(), wants_json()
    with Database(plant) as database:
        guarded = needs_sign_in(database, host, asked=sign_in)
        if inherited is None:
            listener = listen(host, DEFAULT_PORT if port is None else port)
        else:
            listener = socket.socket(fileno=inherited)
        address = address_of(listener, "https" if certificate else "http")
        lines = f"cutwatch serve ready\nThe console is at {address}"
        announce = when_ready(lines, to_errors=to_errors)
        with listener:
            tls = (certificate, key) if certificate else None
            run_server(plant, database, listener, guarded, tls, stop, announce)


@click.group()
def users() -> None:
    """Add, list and remove the people who may sign in to the console."""


@click.group()
def tokens() -> None:
    """Add, list and remove API tokens."""


@users.command("add")
@click.argument("name")
@role_option
@common_options
def add_user(name: str, role: "Role") -> None:
    """Add a user. It asks for the password, or reads one line of piped input."""
    from cutwatch.store.sql import accounts
    from cutwatch.store.sql.database import Database
    from cutwatch.telemetry.clock import now

    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    digest = accounts.hash_password(password)
    with Database(settings()) as database, database.write() as connection:
        accounts.add_user(connection, name, role, digest, now())
    tell(f"Added the {role} {name}.")


@tokens.command("add")
@click.argument("name")
@role_option
@common_options
def add_token(name: str, role: "Role") -> None:
    """Make a token and print it. Only its hash is kept, so it cannot be shown again."""
    from cutwatch.store.sql import accounts
    from cutwatch.store.sql.database import Database
    from cutwatch.telemetry.clock import now

    with Database(settings()) as database, database.write() as connection:
        token = accounts.add_token(connection, name, role, now())
    if wants_json():
        print_json({"name": name, "role": role, "token": token})
    else:
        click.echo(token)


def _add_list_and_remove(group: click.Group, kind: "Kind") -> None:
    @group.command("list", help=f"List the {kind}s and their roles.")
    @common_options
    def list_all() -> None:
        from cutwatch.store.sql import accounts, tables
        from cutwatch.store.sql.database import Database

        with Database(settings(), create=False) as database, database.read() as connection:
            found = accounts.select(connection, tables.accounts.c.kind == kind)
        if not wants_json():
            print_table(("Name", "Role"), [(each.name, each.role) for each in found])
        for each in found if wants_json() else ():
            print_json({"name": each.name, "role": each.role})

    @group.command(help=f"Remove a {kind}, with effect from the next request.")
    @click.argument("name")
    @common_options
    def remove(name: str) -> None:
        from cutwatch.store.sql import accounts
        from cutwatch.store.sql.database import Database

        with Database(settings(), create=False) as database, database.write() as connection:
            accounts.remove(connection, name, kind)
        tell(f"Removed the {kind} {name}.")


_add_list_and_remove(users, "user")
_add_list_and_remove(tokens, "token")

COMMANDS = (serve, users, tokens)
