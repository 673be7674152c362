"""What the rentals commands share: the stack, and typed values read as its settings say."""

import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, partial
from typing import Annotated, Literal, TypeVar, overload

import typer
from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core.items import Item, key_in
from afterwrite.core.moments import read_date
from afterwrite.core.table import Table
from afterwrite.rentals import items
from afterwrite.rentals.amounts import read_amount, show_amount
from afterwrite.rentals.items import Charge, Lease, Payment
from afterwrite.rentals.overview import TenancyView, overview_of
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.tables import Rentals
from afterwrite.sms.phones import to_e164
from afterwrite.sms.settings import Sending
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import Refusal, warn
from afterwrite_cli.parts.rentals.importing.periods import period_of
from afterwrite_cli.parts.rentals.names import folded
from afterwrite_cli.stack import Stack, connect

T = TypeVar("T")
Profile = Literal["tenant", "property"]

TenantId = Annotated[str, typer.Argument(metavar="TENANT", help="Their id.", callback=nonblank)]
PropertyId = Annotated[str, typer.Argument(metavar="PROPERTY", help="Its id.", callback=nonblank)]
NewId = Annotated[str | None, typer.Option("--id", help="Default: a new one.")]
Date = Annotated[str | None, typer.Option(metavar="DATE")]
DateOrToday = Annotated[str | None, typer.Option(metavar="DATE", help="Default: today.")]
_PERIODS = "week, fortnight, month, quarter, year, 'N weeks' or 'N months'"
Every = Annotated[str | None, typer.Option(metavar="PERIOD", help=f"Rent is due every {_PERIODS}.")]
Yes = Annotated[bool, typer.Option("--yes", help="On a terminal, do not ask first.")]

_LABELS = {"tenant": "name", "property": "address"}


def can_ask() -> bool:
    """Questions go to stderr, so they also reach a person who captures the printed id."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def question(doubts: Sequence[str], prompt: str, *, yes: bool) -> None:
    """Names what looks like a slip. A person is asked whether to go on; a script goes on."""
    for doubt in doubts:
        warn(f"Please check {doubt}")
    if doubts:
        confirm(prompt, yes=yes)


def confirm(prompt: str, *, yes: bool) -> None:
    if can_ask() and not yes:
        typer.confirm(prompt, abort=True, err=True)


def read_typed(name: str, read: Callable[[str], T], typed: str) -> T:
    """So that a refusal names the argument."""
    try:
        return read(typed)
    except ValueError as error:
        raise Refusal(f"{name}: {error}") from None


def id_or_new(chosen: str | None) -> str:
    return uuid.uuid4().hex[:12] if chosen is None else read_typed("--id", items.read_id, chosen)


def amount_of(name: str, typed: str, *, signed: bool = False) -> Decimal:
    return read_typed(name, partial(read_amount, signed=signed), typed)


def id_of_key(key: str) -> str:
    """`tenant#id=ada` gives ada. A key of another shape is its own id."""
    return key.partition("#id=")[2] or key


def with_id(label: object, item_id: str | None) -> str:
    """A name or an address beside its id, which is what commands take."""
    return f"{label} ({item_id})" if label and label != item_id else item_id or ""


def period_typed(typed: str | None) -> str | None:
    """Read --every."""
    if typed is None or (period := period_of(typed)):
        return typed and period
    raise Refusal(f"--every: {typed!r} is not a period. Give {_PERIODS}.")


def terms_in_words(lease: Lease) -> str:
    """Give `900 a month from 2027-01-20 to 2027-07-19`."""
    every = f"every {lease.every}" if " " in lease.every else f"a {lease.every}"
    terms = f"{show_amount(lease.rent or Decimal(0))} {every} from {lease.starts_on}"
    return terms + (f" to {lease.ends_on}" if lease.ends_on else "")


@dataclass(frozen=True)
class Office:
    stack: Stack
    rentals: Rentals

    @classmethod
    def at(cls, stack_name: str | None) -> "Office":
        stack = connect(stack_name)
        return cls(stack, Rentals.load(stack.settings))

    @property
    def table(self) -> Table:
        return self.rentals.tenants

    @property
    def policy(self) -> Policy:
        return self.rentals.policy

    @cached_property
    def today(self) -> date:
        return self.policy.today()

    @cached_property
    def phone_region(self) -> str | None:
        return Sending.load(self.stack.settings).phone_region

    @overload
    def day(self, name: str, typed: str) -> date: ...
    @overload
    def day(self, name: str, typed: str | None) -> date | None: ...
    def day(self, name: str, typed: str | None) -> date | None:
        read = partial(read_date, zone=self.policy.time_zone)
        return None if typed is None else read_typed(name, read, typed)

    def phone(self, typed: str) -> str:
        return read_typed("--phone", partial(to_e164, region=self.phone_region), typed)

    def find(self, kind: Profile, typed: str) -> Item | None:
        """By id. A name or an address in its place is refused, with the id to give."""
        if found := self._get(kind, typed):
            return found
        if ids := list(self.ids_called(kind, typed)):
            raise Refusal(f"{typed} is a {kind}'s {_LABELS[kind]}. Give the id: {' or '.join(ids)}")
        return None

    def require(self, kind: Profile, typed: str) -> Item:
        if found := self.find(kind, typed):
            return found
        raise Refusal(f"There is no {kind} {typed}. See: afterwrite rentals list")

    def ids_called(self, kind: Profile, label: str) -> Iterator[str]:
        for item in self.everyone(kind):
            if folded(item.get(_LABELS[kind])) == folded(label):
                yield id_of_key(item["PK"])

    def everyone(self, kind: Profile) -> Iterator[Item]:
        if kind == "tenant":
            return self.table.items(Key("GSI2PK").eq(items.ALL_TENANTS), index="GSI2")
        return self.table.items(Key("GSI1PK").eq(items.ALL_PROPERTIES), index="GSI1")

    def named(self, kind: Profile, item_id: str) -> str:
        return with_id((self._get(kind, item_id) or {}).get(_LABELS[kind]), item_id)

    def who_and_where(self, tenant_id: str, property_id: str) -> str:
        return f"{self.named('tenant', tenant_id)} at {self.named('property', property_id)}"

    def tenancy(
        self, tenant_id: str, property_id: str, on: date | None = None
    ) -> TenancyView | None:
        tenancies = overview_of(self.rentals, tenant_id, on or self.today).tenancies
        return next((view for view in tenancies if view.property_id == property_id), None)

    def standing(self, tenant_id: str, property_id: str) -> str:
        """What is owed there now, as a sentence that follows an edit."""
        view = self.tenancy(tenant_id, property_id)
        if view and view.balance is not None:
            return f"The balance is {show_amount(view.balance)}."
        return f"Paid until {view.paid_until}." if view and view.paid_until else ""

    def add(self, item: Item) -> None:
        # An equal item is our own write, repeated by the SDK after its reply was lost.
        if (
            not self.table.put(item, Attr("PK").not_exists())
            and self.table.get(key_in(item)) != item
        ):
            raise Refusal(f"{item['Type']} {id_of_key(item['SK'])} already exists.")
        self.stack.catch_up()

    def tell_added(self, what: str, added: Lease | Charge | Payment) -> None:
        """On stderr, because stdout has only the new id."""
        ids = (added.tenant_id, added.property_id)
        warn(f"{what}, for {self.who_and_where(*ids)}. {self.standing(*ids)}".strip())

    def _get(self, kind: Profile, item_id: str) -> Item | None:
        return self.table.get(
            (items.tenant_key if kind == "tenant" else items.property_key)(item_id)
        )
