"""Each module here is a section of the report. Its `measure(runs)` yields figures."""

from pkgutil import iter_modules

NAMES = [module.name for module in iter_modules(__path__)]
