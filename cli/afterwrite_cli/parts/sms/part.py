"""Texts, which come and go with rentals."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from afterwrite_cli.menu import Command
from afterwrite_cli.parts import Part

if TYPE_CHECKING:
    from afterwrite_cli.report import Report
    from afterwrite_cli.stack import Stack


class _Sms(Part):
    name = "sms"
    position = 2
    switch = "EnableRentals"
    functions = ("UpdateTenantStatus",)  # other projects have a SendSms too
    local_defaults = MappingProxyType({"QuietHours": "off", "SmsPerSecond": "20"})
    commands = (Command("sms", f"{__package__}.commands", "Texts, and what became of each."),)

    def check_settings(self, parameters: Mapping[str, str]) -> None:
        from afterwrite.sms.settings import Sending
        from afterwrite_cli.parts.sms.wording_size import check_wordings_fit

        Sending.from_parameters(parameters)
        check_wordings_fit(parameters)

    def status(self, stack: Stack) -> Report:
        from afterwrite_cli.parts.sms.status import report

        return report(stack)


PART = _Sms()
