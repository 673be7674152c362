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
from afterwrite.rentals.items import Charge, Kind, Lease, Payment
from afterwrite.rentals.overview import TenancyView, overview_of
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.tables import Rentals
from afterwrite.sms.phones import to_e164
from afterwrite.sms.settings import Sending
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import Refusal, warn
from afterwrite_cli.parts.rentals.amendments import Amendment
from afterwrite_cli.parts.rentals.importing.periods import period_of
from afterwrite_cli.parts.rentals.names import address_key, folded, name_key
from afterwrite_cli.stack import Stack, connect

T = TypeVar("T")
Profile = Literal["tenant", "property"]

Tenant = Annotated[
    str, typer.Argument(metavar="TENANT", help="An id or a name.", callback=nonblank)
]
_WHERE = "PROPERTY is an id or an address, and is not needed if the tenant has only one."
Property = Annotated[
    str | None, typer.Argument(metavar="[PROPERTY]", help=_WHERE, callback=nonblank)
]
PropertyAndAmount = Annotated[
    list[str], typer.Argument(metavar="[PROPERTY] AMOUNT", help=_WHERE, callback=nonblank)
]
PropertyAndRent = Annotated[
    list[str], typer.Argument(metavar="[PROPERTY] RENT", help=_WHERE, callback=nonblank)
]
NewId = Annotated[str | None, typer.Option("--id", help="Default: a new one.")]
Date = Annotated[str | None, typer.Option(metavar="DATE")]
DateOrToday = Annotated[str | None, typer.Option(metavar="DATE", help="Default: today.")]
_PERIODS = "week, fortnight, month, quarter, year, 'N weeks' or 'N months'"
Every = Annotated[str | None, typer.Option(metavar="PERIOD", help=f"Rent is due every {_PERIODS}.")]
Yes = Annotated[bool, typer.Option("--yes", help="Answer yes, and do not ask.")]

_LABELS = {"tenant": "name", "property": "address"}
_LOOSE_KEYS = {"tenant": name_key, "property": address_key}


def can_ask() -> bool:
    """Say whether a person is there. Questions go to stderr, so stdout may be captured."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def question(doubts: Sequence[str], prompt: str, *, yes: bool) -> None:
    """Name what looks like a slip. A person is asked whether to go on; a script goes on."""
    for doubt in doubts:
        warn(f"Please check {doubt}")
    if doubts:
        confirm(prompt, yes=yes)


def confirm(prompt: str, *, yes: bool) -> None:
    if can_ask() and not yes:
        typer.confirm(prompt, abort=True, err=True)


def read_typed(name: str, read: Callable[[str], T], typed: str) -> T:
    """Read an argument, and name it in a refusal."""
    try:
        return read(typed)
    except ValueError as error:
        raise Refusal(f"{name}: {error}") from None


def id_or_new(chosen: str | None) -> str:
    return uuid.uuid4().hex[:12] if chosen is None else read_typed("--id", items.read_id, chosen)


def amount_of(name: str, typed: str, *, signed: bool = False) -> Decimal:
    return read_typed(name, partial(read_amount, signed=signed), typed)


def id_of_key(key: str) -> str:
    """Give ada for `tenant#id=ada`. A key of another shape is its own id."""
    return key.partition("#id=")[2] or key


def key_of(tenant_id: str, kind: Kind, item_id: str) -> Item:
    return {"PK": items.TENANT + tenant_id, "SK": items.SORT_KEYS[kind] + item_id}


def leases_of(view: TenancyView) -> list[Lease]:
    """Give the tenancy's leases with rent, in order of start."""
    with_rent = (lease for lease in view.leases.values() if lease.rent is not None)
    return sorted(with_rent, key=lambda lease: lease.starts_on or date.min)


def with_id(label: object, item_id: str | None) -> str:
    """Show a name or an address beside its id."""
    return f"{label} ({item_id})" if label and label != item_id else item_id or ""


def period_typed(typed: str | None, option: str = "--every") -> str | None:
    """Read a period, as a Lease spells it."""
    if typed is None or (period := period_of(typed)):
        return typed and period
    raise Refusal(f"{option}: {typed!r} is not a period. Give {_PERIODS}.")


def terms_in_words(lease: Lease) -> str:
    """Give `900 a month from 2027-01-20 to 2027-07-19`."""
    every = f"every {lease.every}" if " " in lease.every else f"a {lease.every}"
    terms = f"{show_amount(lease.rent or Decimal(0))} {every} from {lease.starts_on}"
    terms += f" to {lease.ends_on}" if lease.ends_on else ""
    return terms + (f", first due on {lease.first_due_on}" if lease.first_due_on else "")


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
        """Find by id or PK, or else by name or address. Refuses one that fits several."""
        if found := self.get(kind, typed.removeprefix(f"{kind}#id=") or typed):
            return found
        label, key = _LABELS[kind], _LOOSE_KEYS[kind]
        loose = [item for item in self.everyone(kind) if key(item.get(label)) == key(typed)]
        fitting = [item for item in loose if folded(item.get(label)) == folded(typed)] or loose
        if len(fitting) > 1:
            ids = " or ".join(sorted(id_of_key(item["PK"]) for item in fitting))
            raise Refusal(f"Several have the {label} {typed}. Give the id: {ids}")
        # Read again, because an index may be behind its table.
        return self.table.get(key_in(fitting[0])) if fitting else None

    def require(self, kind: Profile, typed: str) -> Item:
        if found := self.find(kind, typed):
            return found
        raise Refusal(f"There is no {kind} {typed}. See: afterwrite rentals list")

    def id_of(self, kind: Profile, typed: str, *, must_exist: bool = True) -> str:
        """Give the id for an id, a name or an address. What fits nothing is taken as an id."""
        found = self.require(kind, typed) if must_exist else self.find(kind, typed)
        return id_of_key(found["PK"]) if found else typed

    def home_of(self, tenant_id: str, typed: str | None, *, must_exist: bool = True) -> str:
        """Give the id of the typed property, or else of the only one that the tenant can mean.

        A tenancy that has ended, with nothing owed, is passed over if they have another.
        """
        if typed is not None:
            return self.id_of("property", typed, must_exist=must_exist)
        views = overview_of(self.rentals, tenant_id, self.today).tenancies
        live = [v for v in views if v.state in ("holds", "upcoming") or (v.balance or 0) > 0]
        homes = [view.property_id for view in live or views if view.property_id]
        if len(homes) == 1:
            return homes[0]
        theirs = " and ".join(self.named("property", home) for home in homes) or "none yet"
        raise Refusal(f"Say which property. {self.named('tenant', tenant_id)} has {theirs}.")

    def split(self, words: Sequence[str]) -> tuple[str | None, str]:
        """Split `[PROPERTY] AMOUNT`. A lone `101` is refused if a property has that id."""
        for option in (word for word in words if word.startswith("--")):
            raise Refusal(f"There is no option {option}.")
        if len(words) > 2:
            raise Refusal(f"Too many arguments: {' '.join(words)}. Put quotes around an address.")
        if len(words) == 1 and self.get("property", words[0]):
            raise Refusal(f"{words[0]} is a property. Give both the property and the amount.")
        return words[0] if len(words) == 2 else None, words[-1]

    def everyone(self, kind: Profile) -> Iterator[Item]:
        if kind == "tenant":
            return self.table.items(Key("GSI2PK").eq(items.ALL_TENANTS), index="GSI2")
        return self.table.items(Key("GSI1PK").eq(items.ALL_PROPERTIES), index="GSI1")

    def named(self, kind: Profile, item_id: str) -> str:
        return with_id((self.get(kind, item_id) or {}).get(_LABELS[kind]), item_id)

    def who_and_where(self, tenant_id: str, property_id: str) -> str:
        return f"{self.named('tenant', tenant_id)} at {self.named('property', property_id)}"

    def tenancy(
        self, tenant_id: str, property_id: str, on: date | None = None
    ) -> TenancyView | None:
        tenancies = overview_of(self.rentals, tenant_id, on or self.today).tenancies
        return next((view for view in tenancies if view.property_id == property_id), None)

    def standing(self, tenant_id: str, property_id: str) -> str:
        """Say what is owed there now, in a sentence that follows an edit."""
        view = self.tenancy(tenant_id, property_id)
        if view and view.balance is not None:
            return f"The balance is {show_amount(view.balance)}."
        return f"Paid until {view.paid_until}." if view and view.paid_until else ""

    def items_of(self, tenant_id: str) -> list[Item]:
        return list(self.table.items(Key("PK").eq(items.TENANT + tenant_id)))

    def refuse_taken(self, item: Item) -> None:
        if self.table.get(key_in(item)):
            raise Refusal(f"{item['Type']} {id_of_key(item['SK'])} already exists.")

    def add(self, *new: Item) -> None:
        """Write new items in order. If one's id is taken, refuse them all."""
        for item in new:
            self.refuse_taken(item)
        for item in new:
            is_put = self.table.put(item, Attr("PK").not_exists())
            # An equal item is our own write, repeated by the SDK after its reply was lost.
            if not is_put and self.table.get(key_in(item)) != item:
                self.refuse_taken(item)
        self.stack.catch_up()

    def amend(self, item: Item, values: Item, before: Item | None = None) -> Amendment:
        """Set those of `values` that differ from `before`, which is the item as it reads."""
        amendment = Amendment.setting(item, values, item if before is None else before)
        amendment.write(self.table)
        self.stack.catch_up()
        return amendment

    def tell_added(self, what: str, added: Lease | Charge | Payment) -> None:
        """Say what was added, on stderr, because stdout has only the new id."""
        ids = (added.tenant_id, added.property_id)
        warn(f"{what}, for {self.who_and_where(*ids)}. {self.standing(*ids)}".strip())

    def get(self, kind: Profile, item_id: str) -> Item | None:
        return self.table.get(
            (items.tenant_key if kind == "tenant" else items.property_key)(item_id)
        )
