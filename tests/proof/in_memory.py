"""Rentals' engine and rules on tables in memory, judged whenever the stream has caught up.

No function, SDK or fault takes part, so a plan takes a tenth of the time that it takes in the
soak. Records still come late, twice and out of order, with repairs and the job between them.
"""

import random
import time
from collections import defaultdict
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import time_machine
from pydantic.alias_generators import to_snake

from afterwrite.core.engine import check
from afterwrite.core.errors import PartlyBad
from afterwrite.rentals import erasure, stream
from afterwrite.rentals.ledger import filing, looking
from afterwrite.rentals.ledger.audit import audit
from afterwrite.rentals.rules.tenant import doubts_about, standings_of
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.records import read_record
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import receipts_for
from afterwrite.rentals.texts.reminders import reminders_due
from tests.proof import rentals, rentals_plans
from tests.proof.landlord.model import Model
from tests.proof.landlord.texts import texts_due
from tests.proof.memory_tables import MemoryTable, engine_in_memory

# The chance that the stream is still behind after a step. It catches up at each day's end.
NEVER_BEHIND, OFTEN_BEHIND, ALWAYS_BEHIND = _LAGS = (0, 0.6, 1)
_CHANCE_OF_A_REPAIR = 0.03
_CHANCE_OF_A_REPLAY = 0.2


def problems_of(plan, seed=0, lag=None):
    """Return what first differs from the model. The seed chooses the lag, unless that is given."""
    lag = _LAGS[seed % len(_LAGS)] if lag is None else lag
    history = rentals.History(plan=plan)
    with (
        engine_in_memory(),
        time_machine.travel(history.days[0].start, tick=False) as clock,
        # Only where it is used, as any other thread's sleep would move the clock too.
        patch.object(check, "time", waits := SimpleNamespace(time=time.time, sleep=clock.shift)),
        patch.multiple(erasure, time=waits, scrub_failures=lambda *_: 0),
    ):
        return next(filter(None, Office(history, clock, seed, lag).live()), [])


class Office(rentals.App):
    """The app, with the stack's part done by plain calls."""

    def __init__(self, history, clock, seed, lag):
        super().__init__()
        self.history, self.clock, self.random = history, clock, random.Random(seed)
        self.lag = lag
        variables = {to_snake(name).upper(): value for name, value in history.parameters.items()}
        self.table = MemoryTable("tenants")
        self.rentals = Rentals(self.table, MemoryTable("ledger"), Policy.load(variables), variables)
        vars(self.rentals)["outbox"] = SimpleNamespace(forget=lambda _: 0)
        self.first = self.taken = 0  # places in the table's changes
        self.unread = defaultdict(list)  # by partition, as only those keep their order
        self.has_run = False  # the job, today

    def live(self):
        plan = self.history.plan
        for day, steps in zip(self.history.days, plan["days"].values(), strict=True):
            self.clock.move_to(day.start.timestamp())
            self.today, self.has_run = day.start.date(), False
            if day is self.history.days[0] and "adopted" in plan:
                for step in plan["adopted"]:
                    self.do(self, *step)
                self.first = self.taken = len(self.table.changes)
                self.wait(120)
            for number, step in enumerate(steps, 1):
                self.wait(1.1)
                self.do(self, *step)
                if number < len(steps) and self.random.random() < self.lag:
                    self._fall_behind()
                    continue
                self.let_the_stream_go_on()
                yield [f"{each} ({self.today}, step {number})" for each in self._judge()]

    # The app's side.

    def get(self, _, key):
        return self.table.get(key)

    def put_item(self, key, item):
        self.table.write(key, item)

    def copies_of(self, key):
        return [change.new for change in self.table.changes if change.keys == key]

    def erase_from_the_stack(self, tenant):
        erasure.erase(self.rentals, tenant, "")

    def wait(self, seconds):
        self.clock.shift(seconds)

    # The stack's side.

    def run_job(self):
        self.has_run = True
        self._scan()
        for _, item in sorted(self.table.rows.items(), reverse=True):
            group = layout.group_of(item)
            if group and layout.is_due(item, self.today, self.rentals.policy):
                self._derive(partial(looking.visit, self.rentals, groups=[group]))

    def let_the_stream_go_on(self):
        while self._read_some():
            pass

    def _fall_behind(self):
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self._read_some()
        if self.random.random() < _CHANCE_OF_A_REPAIR:
            list(audit(self.rentals, repair=True))
        old = self.table.changes[self.first : self.taken]
        if old and self.random.random() < _CHANCE_OF_A_REPLAY:
            self._handle([self.random.choice(old)])

    def _read_some(self):
        """Handle the next records of one partition. Return False if there were none."""
        for change in self.table.changes[self.taken :]:
            self.unread[change.keys["PK"]].append(change)
        self.taken = len(self.table.changes)
        if waiting := [changes for changes in self.unread.values() if changes]:
            changes = self.random.choice(waiting)
            count = self.random.randint(1, len(changes))
            self._handle(changes[:count])
            del changes[:count]
        return bool(waiting)

    def _handle(self, changes):
        works = []
        for change in changes:
            side = change.keys["PK"].partition("#")[0]
            try:
                works.append(read_record(change, side, self.table.name, self.rentals.policy))
            except PartlyBad as bad:
                works.append(bad.work)
        if works := list(filter(None, works)):
            self._scan()
            self._derive(partial(stream._file, self.rentals, works=works))

    def _scan(self):
        stream.adoption.file_old_items(self.rentals)

    def _derive(self, step, **options):
        return self.rentals.engine(self.today).derive(step, **options)

    # The judge.

    def _judge(self):
        model = Model(self.writes, self.history.settings)
        if self.has_run:
            yield from rentals.wrong_statuses(model, self.today, self.get_own)
        elif "adopted" in self.history.plan and not self.rentals.ledger.rows:
            return  # nothing has set the scan going
        for name in rentals_plans.TENANTS:
            item = self.get_own(name)
            if item and not item.get("smsOptOut") and item["phone"] != "?":
                found = self._derive(partial(self._texts, name), is_dry=True)
                due = set(texts_due(model, name, self.today).values())
                yield from (f"doubled: {words!r} is not true" for words in sorted(found - due))
                yield from (f"lost: {words!r} would not go" for words in sorted(due - found))

    def _texts(self, name, run):
        """Return the words of all that the tenant could be sent now, had they had none."""
        books, today, group = self.rentals, self.today, layout.tenant_group(name)
        looking.visit(books, run, [] if filing.is_open(run, group) else [group])
        tenant = looking.tenant_in(run, name).model_copy(update={"deferral": None})
        facts = looking.item_facts(run, name, looking.homes_of(run, name))
        filed = looking.as_filed(books, (fact for _, fact in facts))
        texts = list(receipts_for(books, run, filed, today))
        if not doubts_about(tenant, standings_of(tenant, today, books.policy), today, books.policy):
            texts += [each.text for each in reminders_due(books, run, tenant, today)]
        return {text.text for text in texts}
