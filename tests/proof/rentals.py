"""Histories of rentals: the app carries out a plan, and the landlord's model judges each day."""

import time
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

from afterwrite.rentals.erasure import StreamIsBehind, erase
from afterwrite.rentals.tables import Rentals
from afterwrite_prove.services import values
from tests.behaviour.landlord_items import (
    TABLE,
    home_item,
    home_key,
    key_of,
    tenant_item,
    tenant_key,
)
from tests.proof import rentals_plans
from tests.proof.history import FIRST_DAY, Day
from tests.proof.landlord.model import Model, Settings
from tests.proof.landlord.records import Write, day_in
from tests.proof.landlord.texts import WORDINGS
from tests.proof.texts import TextJudge

FUNCTIONS = ("UpdatePropertyStatus", "UpdateTenantStatus", "SendPaymentReminder", "SendSms")
_QUIET_HOURS = {"off": (), "21-08": (*range(21, 24), *range(8)), "01-02": (1,)}
_ADOPTED_AFTER = 60  # seconds into the first day


class History:
    def __init__(self, random=None, *, plan=None):
        self.plan = plan = plan or rentals_plans.draw(random)
        self.patches, self.exempt, self.app = {}, Counter(), App()
        self.parameters = WORDINGS | {"QuietHours": "off"} | plan.get("parameters", {})
        zone = ZoneInfo(self.parameters.get("TimeZone", "UTC"))
        self.days = [
            Day(
                datetime.combine(date.fromisoformat(day), FIRST_DAY.time(), zone),
                writes=[partial(self._do, step) for step in steps],
            )
            for day, steps in plan["days"].items()
        ]
        self.days[0].calm.append(lambda world: world.watchers.append(partial(self._watch, world)))
        adopted_at = 0
        if "adopted" in plan:
            adopted_at = self.days[0].start.timestamp() + _ADOPTED_AFTER
            self.parameters["AdoptedAt"] = datetime.fromtimestamp(adopted_at, zone).isoformat()
            self.days[0].calm.append(self._fill_the_old_table)
        grace = self.parameters.get("GraceDays")
        self.settings = Settings(zone, int(grace) if grace else None, adopted_at)
        quiet_hours = _QUIET_HOURS[self.parameters["QuietHours"]]
        self.texts = TextJudge(self.app.writes, self.settings, quiet_hours, self.exempt)
        self._stored_failures = set()

    def judge(self, world, day):
        model, today = Model(self.app.writes, self.settings), day.start.date()
        yield from wrong_statuses(model, today, lambda name: world.get(TABLE, _own_key(name)))
        unreadable = [key for tenant in model.tenants.values() for key in sorted(tenant.unreadable)]
        for key in unreadable:
            if not any(repr(key) in str(failure.keys) for failure in day.failures):
                yield f"lost: {key} is unreadable, but is not listed as a failure"
        for failure in day.failures:
            if not any(repr(key) in str(failure.keys) for key in unreadable):
                yield f"lost: {failure.keys} is still a failure: {failure.reason}"
        yield from self.texts.problems(world, today)
        self._stored_failures = set(world.services.bucket)
        self._watch(world)

    def _do(self, step, world):
        self._watch(world)
        world.wait(1.1)
        self.app.do(world, *step)

    def _watch(self, world, *_):
        """Note each time that the stream has brought every write so far."""
        is_busy = any(mapping.busy_shards() for mapping in world.streams.values())
        is_new = len(self.app.writes) > self.texts.caught_up[-1][1]
        if is_new and not is_busy and self._stored_failures.issuperset(world.services.bucket):
            self.texts.caught_up.append((time.time(), len(self.app.writes)))

    def _fill_the_old_table(self, world):
        streams, world.streams = world.streams, {}
        for step in self.plan["adopted"]:
            self.app.do(world, *step)
        world.streams = streams
        world.wait(2 * _ADOPTED_AFTER)


def wrong_statuses(model, today, item_of):
    for name, due in sorted(model.tenant_statuses(today).items()):
        item = item_of(name)
        if (found := (item["status"], day_in(item.get("notifyOn")))) != due:
            yield "lost: {} is {} with notifyOn {}, should be {} with {}".format(name, *found, *due)
    for name, due in sorted(model.home_statuses(today).items()):
        if (found := item_of(name)["status"]) != due:
            yield f"lost: {name} is {found}, should be {due}"


class App:
    """Carries out the steps of a plan, and keeps each write as the table's stream would show it."""

    def __init__(self):
        self.world, self.writes = None, []

    def do(self, world, verb, *details):
        self.world = world
        getattr(self, verb)(*details)

    def add(self, name, details):
        if not self.get_own(name):
            is_home = name in rentals_plans.HOMES
            item = home_item(name) | {"address": name} if is_home else tenant_item(name)
            self._write_own(name, item | details)

    def remove(self, name):
        self._write_own(name, None)

    def update(self, name, changes):
        if item := self.get_own(name):
            self._write_own(name, item | changes)

    def put_unstamped(self, name, changes):
        """Write the item as an app does that keeps only the attributes that it knows."""
        if item := self.get_own(name):
            known = {n: value for n, value in item.items() if not n.startswith("afterwrite")}
            self._write_own(name, known | changes)

    def put_back(self, name, versions_ago):
        """Write a copy that was read earlier, with whatever stamp it had."""
        copies = []
        for copy in self.copies_of(_own_key(name)):
            copies = [*copies, copy] if copy else []
        if copies:
            self._write_own(name, copies[max(0, len(copies) - 1 - versions_ago)])

    def put(self, tenant, sort_key, details):
        numbers = {n: Decimal(details[n]) for n in ("amount", "rent") if n in details}
        key = key_of(tenant, sort_key)
        self._write(tenant, sort_key, key, key | details | numbers)

    def delete(self, tenant, sort_key):
        self._write(tenant, sort_key, key_of(tenant, sort_key), None)

    def erase(self, tenant):
        """Erase the tenant. If the stack refuses twice, have the app delete their items instead."""
        for _ in range(2):
            began = time.time()
            try:
                self.erase_from_the_stack(tenant)
            except StreamIsBehind:
                self.let_the_stream_go_on()
            else:
                self.writes.append(Write(began, tenant, "tenant", None, None, erases=True))
                return
        for key in dict.fromkeys(write.key for write in self.writes if write.owner == tenant):
            self.wait(1.1)
            self.remove(tenant) if key == "tenant" else self.delete(tenant, key)

    def let_the_stream_go_on(self):
        self.wait(120)

    def together(self, *steps):
        """Make these writes within one second."""
        for step in steps:
            self.do(self.world, *step)

    def wait(self, seconds):
        self.world.run_for(seconds)

    def run_job(self):
        self.world.fire_schedule("SendPaymentReminder")

    def copies_of(self, key):
        """Yield each version of the item in order, with None for a deletion."""
        for _, old, new in self.world.services.tables.changes[self.world.deployment.name(TABLE)]:
            if values.plain({n: (old or new)[n] for n in key}) == key:
                yield new and values.plain(new)

    def put_item(self, key, item):
        self.world.put(TABLE, item) if item else self.world.delete(TABLE, key)

    def erase_from_the_stack(self, tenant):
        erase(Rentals.load(), tenant, self.world.environment["FAILURE_BUCKET"])

    def get_own(self, name):
        return self.world.get(TABLE, _own_key(name))

    def _write_own(self, name, item):
        kind = "property" if name in rentals_plans.HOMES else "tenant"
        self._write(name, kind, _own_key(name), item)

    def _write(self, owner, kind, key, item):
        if (old := self.world.get(TABLE, key)) != item:
            now = time.time()
            self.put_item(key, item)
            self.writes.append(Write(now, owner, kind, old, item))


def _own_key(name):
    return home_key(name) if name in rentals_plans.HOMES else tenant_key(name)


def one_payment():
    """Return the smallest history that lets a property and sends a receipt."""
    return _one_tenant([], [_paying("2028-01-20", "2029-01-01")])


def one_reminder():
    """Return the smallest history in which the job sends a reminder."""
    return _one_tenant([_paying("2027-12-31", "2028-01-28", imported=True)], [("run_job",)])


def _paying(paid_on, until, **others):
    details = {"propertyId": "p", "amount": 1000, "paidOn": paid_on, "expiresOn": until}
    return "put", "a", "payment#id=1", details | others


def _one_tenant(before, steps):
    """The first day's writes are calm, so that only the second day's meet a fault."""
    setup = [("add", "a", {}), ("add", "p", {}), *before]
    history = History(plan={"days": {"2028-01-20": setup, "2028-01-21": steps}})
    first = history.days[0]
    first.calm, first.writes = first.calm + first.writes, []
    return history
