"""The rentals tables and settings in one place."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial

from afterwrite.core.engine.check import Source
from afterwrite.core.engine.run import Engine
from afterwrite.core.table import Table
from afterwrite.rentals.settings import Policy, Resources, Wording
from afterwrite.rentals.statuses.properties import PropertyRules
from afterwrite.rentals.statuses.records import values_of
from afterwrite.rentals.statuses.tenants import TenantRules
from afterwrite.sms.outbox import Outbox


@dataclass(frozen=True)
class Rentals:
    """The outbox and the wording are loaded on first use, as not every function has them."""

    tenants: Table
    ledger: Table
    policy: Policy
    environment: Mapping[str, str] = field(repr=False)

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> "Rentals":
        names = Resources.load(environment)
        tables = Table(names.tenants_table), Table(names.ledger_table)
        return cls(*tables, Policy.load(environment), environment)

    def engine(
        self,
        today: date,
        *,
        patches: Collection[str] | None = None,
        publishes: Collection[str] | None = (),
        is_reminder_job: bool = False,
    ) -> Engine:
        """The engine as of that day. By default it leaves events for a function to publish."""
        properties = PropertyRules(self.tenants, self.policy, today)
        tenants = TenantRules(self.tenants, self.policy, today, is_reminder_job)
        return Engine(self.ledger, {"property": properties, "tenant": tenants}, patches, publishes)

    @cached_property
    def source(self) -> Source:
        return Source(self.tenants, ("PK", "SK"), partial(values_of, policy=self.policy))

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox.load(self.environment)

    @cached_property
    def wording(self) -> Wording:
        return Wording.load(self.environment)
