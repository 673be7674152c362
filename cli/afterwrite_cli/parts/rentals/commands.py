"""The rentals commands."""

import typer

from afterwrite_cli.parts.rentals import adding, editing, erasing, leasing, moving_out, paying
from afterwrite_cli.parts.rentals.importing import command as importing
from afterwrite_cli.parts.rentals.reports import commands as reports

app = typer.Typer(help="Tenants, properties, leases and payments.", no_args_is_help=True)
for module in (reports, adding, leasing, paying, editing, moving_out, erasing, importing):
    app.add_typer(module.app)
