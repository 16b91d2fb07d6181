"""A module for each choice of `cutwatch simulate`, with its class as `CONTROL`."""

from pkgutil import iter_modules

NAMES = [module.name for module in iter_modules(__path__)]
