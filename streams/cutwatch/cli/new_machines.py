"""Say when a command creates a machine, as a slip in its name would otherwise pass unseen."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from cutwatch.cli.common import settings
from cutwatch.cli.output import printable


@contextmanager
def telling_of_new(names: Iterable[str]) -> Iterator[None]:
    """Tell of those among these machines that the plant lacked, if the block succeeds."""
    from cutwatch.model.names import name_key
    from cutwatch.store.sql.archive import machines
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.housekeeping.belongings import is_known

    with Database(settings(), create=False) as database, database.read() as connection:
        new = [name for name in dict.fromkeys(names) if not is_known(connection, name)]
        alike = {name_key(each.name): each.name for each in machines.every(connection) if new}
    yield
    for name in new:
        other = alike.get(name_key(name))
        hint = f" It is another than {other!r}: `machines remove` undoes that." if other else ""
        click.echo(printable(f"Created the new machine {name!r}.{hint}"), err=True)
