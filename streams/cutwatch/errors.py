"""The errors that are a user's to fix. The command line prints them and exits with status 2."""


class CutwatchError(Exception):
    """A failure whose message is written for the person who ran the command."""


class InputError(CutwatchError, ValueError):
    """A bad file, option or setting. The message names the file, the place and the cause."""


class ServerError(CutwatchError):
    """Kafka, Redis or the database cannot be reached, or refused what was asked."""


class NotFoundError(InputError):
    """Nothing has the name or id that was asked for."""
