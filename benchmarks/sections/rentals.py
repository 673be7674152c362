"""The costs that rentals is held to: of a payment, of a quiet day, and of a long past."""

from benchmarks import model
from benchmarks.effects import OldPayments
from benchmarks.figures import Figure
from benchmarks.sections.effects import FIRST_PAYMENT, QUIET_DAY, RENEWAL, UNDER_LEASE
from benchmarks.sides import OURS, PEER

# The usual size, and ten times that.
PASTS = {
    "Importing 120 old payments of one tenant, beside 12": [OldPayments(each=n) for n in (12, 120)],
    "Importing 50 past tenants of one property, beside 5": [OldPayments(n, 2) for n in (5, 50)],
}


def measure(_):
    for work in (FIRST_PAYMENT, RENEWAL, UNDER_LEASE):
        for unit in ("requests", "round trips to statuses"):
            yield Figure(work.name, unit, *(work.counts(side)[unit] for side in (OURS, PEER)))
    reads = (QUIET_DAY.counts(side)["read units"] for side in (OURS, PEER))
    yield Figure(QUIET_DAY.name, "read units a day", *reads)
    for name, effects in PASTS.items():
        few, many = (model.counts(OURS, effect) for effect in effects)
        for unit in ("requests", "read units", "write units"):
            yield Figure(name, f"times the {unit}", many[unit] / few[unit])
