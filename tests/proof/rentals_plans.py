"""Draws up what a landlord's app does over some days, as plain data.

A plan is `{"parameters": {...}, "days": {date: [step, ...]}}`, and may have the steps that filled
the table before its adoption, as "adopted". A step names a method of `rentals.App`, and its
arguments. A few tenants share two properties, so that the rules meet each other.
"""

from tests.proof.history import FIRST_DAY
from tests.proof.landlord.records import add_months, day_in, days

TENANTS, HOMES = ("a", "a#1", "b'"), ("p", "p#1")
# Days from today: near those on which texts fall due, and far from them.
_ENDS = (-40, -12, -10, -3, -1, 0, 1, 4, 7, 8, 11, 23, 30, 31, 65)
_PERIODS = ("month",) * 5 + ("week", "week", "fortnight", "quarter", "year", "4 weeks", "2 months")
_WAITS = (5, 90, 550, 650, 3600)
_CROWD = 105  # more than a page of the job, and than a batch of the stream


def draw(random, length=4):
    return _Planner(random).plan(length)


class _Planner:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.today, self.steps, self.number = FIRST_DAY.date(), [], 0
        self.items = {}  # by tenant and sort key, as last written
        self.adopted = {}  # the same, at the adoption
        self.absent = [*TENANTS, *HOMES]
        self.pairs = [(self.pick(TENANTS), self.pick(HOMES)) for _ in range(random.randint(2, 4))]
        share = self.pick([0, 0.5, 1])
        self.leased = [pair for pair in self.pairs if self.chance(share)]
        odd = [{}] * 18 + [{"smsOptOut": True}, {"phone": "?"}]
        self.details = {tenant: self.pick(odd) for tenant in TENANTS}

    def plan(self, length):
        parameters = {
            "TimeZone": self.pick(["UTC", "Pacific/Auckland", "America/Los_Angeles"]),
            "QuietHours": self.pick(["21-08", "01-02", "off", "off"]),
            "GraceDays": self.pick(["", "", "", "0", "5", "20"]),
        }
        plan = {"parameters": parameters, "days": {}}
        if self.chance(0.15):
            plan["adopted"] = self._old_table()
        for number in range(length):
            plan["days"][str(self.today)] = self._day(is_first=not number)
            self.today += days(self.pick([1, 1, 1, 3, 7, 11, 23, 40]))
        return plan

    def _old_table(self):
        for name in self.absent:
            statuses = ["Active", "NotActive"] if name in TENANTS else ["NotAvailable", "Available"]
            self.do("add", name, self.details.get(name, {}) | {"status": self.pick(statuses)})
        self.absent = []
        for tenant, home in self.pairs:
            paid_on = self.pick([-100, -50, -35, -23, -5])
            dates = {"paidOn": self.date(paid_on), "expiresOn": self.date(paid_on + 30)}
            self.put(tenant, self.new_key("payment"), {"propertyId": home, "amount": 1000} | dates)
        self.adopted = dict(self.items)
        return self.steps

    def _day(self, is_first):
        self.steps = []
        if is_first and self.chance(0.01):
            self._crowd()
        for pair in self.leased if is_first else ():
            self._lease(pair)
        while self.absent and self.chance(0.9):
            self._add()
        self.random.shuffle(self.steps)
        acts = [self._pay] * 9 + [self._correct] * 5 + [self._edit] * 5 + [self._release] * 2
        acts += [self._lease, self._charge, self._delete, self._move_out, self._old_copy] * 2
        acts += [self._flag, self._remove, self._wait, self._wait, self._in_one_second]
        for _ in range(self.random.randint(2, 7)):
            self.pick(acts)()
        self.steps.insert(self.random.randint(0, len(self.steps)), ("run_job",))
        return self.steps

    def _crowd(self):
        """So many tenants that the job needs a second page. Every tenth has a reminder coming."""
        notices = [self.date(400 if number % 10 else -24) for number in range(_CROWD)]
        adds = [
            ("add", f"t{number}", {"status": "Active", "notifyOn": notice})
            for number, notice in enumerate(notices)
        ]
        self.do("together", *adds)

    # Tenants and properties.

    def _add(self):
        name = self.absent.pop(self.random.randrange(len(self.absent)))
        if name in HOMES:
            odd = [{"status": "NotAvailable"}, {"shared": True}, {"offMarket": True}]
        else:
            own_word = {"status": "Active", "notifyOn": self.date(self.pick([-28, -24, -5]))}
            odd = [{"status": "Active"}, own_word]
        self.do("add", name, self.details.get(name, {}) | self.pick([{}] * 12 + odd))

    def _remove(self):
        name = self.pick([*TENANTS, *TENANTS, *HOMES])
        # A payment that changed before the adoption's scan is known only from its record, which
        # an erasure must void. Then nothing can say why the property was unavailable.
        adopted = [place for place in self.adopted if place[0] == name]
        is_unknown = any(self.items.get(place) != self.adopted[place] for place in adopted)
        may_erase = name in TENANTS and (self.today > FIRST_DAY.date() or not is_unknown)
        if may_erase and self.chance(0.6):
            self.do("erase", name)
            self.items = {place: item for place, item in self.items.items() if place[0] != name}
        else:
            self.do("remove", name)
        self.absent += [] if name in self.absent else [name]

    def _edit(self):
        tenant, home = self.pick(self.pairs)
        edits = [(tenant, "NotActive"), (home, "Available")] * 2
        self._set(*self.pick([*edits, (tenant, "Active"), *[(home, "NotAvailable")] * 2]))

    def _set(self, name, status):
        self.do(self.pick(["update"] * 3 + ["put_unstamped"]), name, {"status": status})

    def _release(self):
        tenant, home = self.pick(self.pairs)
        first, second = self.random.sample([(tenant, "NotActive"), (home, "Available")], 2)
        self._set(*first)
        if self.chance(0.4):
            self.pick([self._wait, self._pay, self._edit])()
        self._set(*second)

    def _old_copy(self):
        name = self.pick(self.pick(self.pairs))
        self.do("put_back", name, self.random.randint(1, 3))

    def _flag(self):
        tenant, home = self.pick(self.pairs)
        flags = [(tenant, {"pausedUntil": self.date(self.pick([-1, 0, 2, 12]))})] * 2
        flags += [(tenant, {"resumedAt": self.new_key("")})] * 2
        flags += [(home, {flag: self.chance(0.5)}) for flag in ("shared", "offMarket")]
        self.do("update", *self.pick(flags))

    # Payments, Leases and Charges.

    def _pay(self):
        tenant, home = pair = self.pick(self.pairs)
        paid_on = self.pick([0] * 12 + [-1, -8, -25, 1, 3, 9])
        item = {"propertyId": home, "amount": self._amount(), "paidOn": self.date(paid_on)}
        if self.chance(0.15 if pair in self.leased else 0.95):
            item["expiresOn"] = self.date(self.pick(_ENDS))
        odd = [{"imported": True}, {"status": "bounced"}, {"status": "mislaid"}, {"amount": 0}]
        odd += [{"paidOn": self.date(-90), "expiresOn": self.date(-60)}]
        odd += [{"deposit": True, "expiresOn": None}] * 2
        self.put(tenant, self.new_key("payment"), item | self.pick([{}] * 20 + odd))

    def _amount(self):
        return self.pick([1000, 1000, 1000, 2000, 3000, 400, "1250.50", "999.996"])

    def _lease(self, pair=None):
        tenant, home = pair = pair or self.pick(self.leased or self.pairs)
        starts = self.today + days(self.pick([-70, -51, -34, -24, -10, -3, 0, 0, 4, 7, 11, 30]))
        earlier = self._leases(pair)
        if earlier and self.chance(0.5):  # a new rent, from a due date
            starts = add_months(day_in(earlier[-1]["startsOn"]), self.pick([1, 2]))
        if any(lease["startsOn"] == str(starts) for lease in earlier):
            return
        item = {
            "propertyId": home,
            "rent": self.pick([1000] * 6 + [1100, 0]),
            "startsOn": str(starts),
        }
        item["every"] = self.pick(_PERIODS)
        if self.chance(0.5):
            item["endsOn"] = str(starts + days(self.pick([9, 27, 30, 60, 90])))
        odd = [{"firstDueOn": str(starts + days(8))}, {"movedOut": "endsOn" in item}]
        odd += [{"openingOn": self.date(-1), "openingBalance": self.pick([-50, 0, 1500])}]
        is_opened = any("openingOn" in lease for lease in earlier)
        self.put(tenant, self.new_key("lease"), item | self.pick([{}] * 6 + odd[: 3 - is_opened]))

    def _leases(self, pair):
        return [
            item
            for (tenant, _), item in self.items.items()
            if (tenant, item["propertyId"]) == pair and "rent" in item
        ]

    def _move_out(self):
        tenant, home = self.pick(self.pairs)
        item = {"propertyId": home, "endsOn": self.date(self.random.randint(-5, 10))}
        self.put(tenant, f"lease#id=out-{home}", item)

    def _charge(self):
        tenant, home = self.pick(self.leased or self.pairs)
        due = self.date(self.pick([-10, -3, 0, 1, 7, 12]))
        item = {"propertyId": home, "amount": self.pick([25, 1500, -40, -1000]), "dueOn": due}
        self.put(tenant, self.new_key("charge"), item)

    def _correct(self):
        if not self.items:
            return
        (tenant, key), item = self.pick(list(self.items.items()))
        end = self.date(self.pick(_ENDS))
        if key.startswith("payment"):
            edits = [{"amount": self._amount()}, {"propertyId": self.pick(HOMES)}]
            edits += [{"status": word} for word in ("bounced", "mislaid", "paid", "paid")]
            edits += [] if item.get("deposit") else [{"expiresOn": end}] * 2
        elif key.startswith("charge"):
            edits = [{"amount": 60}, {"dueOn": end}, {"dueOn": "03/04/2028"}]
        elif "rent" in item:
            end = max(end, str(day_in(item.get("firstDueOn", item["startsOn"])) + days(1)))
            edits = [{"endsOn": end}, {"endsOn": end, "movedOut": True}, {"endsOn": "soon"}]
            edits += [{"endsOn": None, "movedOut": None}, {"rent": 900}]
        else:
            edits = [{"endsOn": end}]
        self.put(tenant, key, item | self.pick(edits))

    def _delete(self):
        if self.items:
            place = self.pick(list(self.items))
            del self.items[place]
            self.do("delete", *place)

    # Time.

    def _wait(self):
        self.do("wait", self.pick(_WAITS))

    def _in_one_second(self):
        before = len(self.steps)
        for act in self.random.sample([self._edit, self._edit, self._pay, self._delete], 2):
            act()
        self.steps[before:] = [("together", *self.steps[before:])]

    def do(self, *step):
        self.steps.append(step)

    def put(self, tenant, key, item):
        self.items[tenant, key] = {name: value for name, value in item.items() if value is not None}
        self.do("put", tenant, key, self.items[tenant, key])

    def new_key(self, kind):
        self.number += 1
        return f"{kind}#id={self.number}"

    def date(self, from_today):
        return str(self.today + days(from_today))

    def chance(self, share):
        return self.random.random() < share
