"""Where trips live."""

import os
from collections.abc import Mapping

from afterwrite.core.settings import Settings
from afterwrite.core.table import Table


class _Resources(Settings):
    trips_table: str


def trips_table(environment: Mapping[str, str] = os.environ) -> Table:
    return Table(_Resources.load(environment).trips_table)
