"""Rentals: statuses, reminders and the rent roll."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from afterwrite_cli.menu import Command
from afterwrite_cli.parts import Part, Scene

if TYPE_CHECKING:
    from afterwrite.core.audit import Checked
    from afterwrite_cli.report import Report
    from afterwrite_cli.stack import Stack


class _Rentals(Part):
    name = "rentals"
    position = 1
    switch = "EnableRentals"
    functions = ("UpdateTenantStatus",)
    tables = ("tenants",)
    local_defaults = MappingProxyType({"AllowFutureRuns": "true"})
    commands = (
        Command("rentals", f"{__package__}.commands", "Tenants, properties and payments."),
        Command("reminders", f"{__package__}.reminders", "Run the reminder job now."),
    )

    def check_settings(self, parameters: Mapping[str, str]) -> None:
        from afterwrite.rentals.settings import Policy, Wording

        Policy.from_parameters(parameters)
        Wording.from_parameters(parameters)

    def audit(self, settings: Mapping[str, str], *, repair: bool) -> Iterable[Checked]:
        from afterwrite.rentals.ledger.audit import audit
        from afterwrite.rentals.tables import Rentals

        return audit(Rentals.load(settings), repair=repair)

    def status(self, stack: Stack) -> Report:
        from afterwrite_cli.parts.rentals.status import report

        return report(stack)

    def scenes(self) -> Iterable[Scene]:
        from afterwrite_cli.demo import rentals

        return rentals.payment, rentals.reminder, rentals.late_rent


PART = _Rentals()
