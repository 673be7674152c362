"""A month's bill at three sizes, with every effect in a batch of its own, which is dearest."""

from benchmarks import prices
from benchmarks.figures import Figure
from benchmarks.sections import effects
from benchmarks.sides import SIDES
from benchmarks.usage import usage

_SIZES = ((100, 10_000), (10_000, 1_000_000), (100_000, 30_000_000))  # tenants, and messages


def measure(runs):
    for tenants, messages in _SIZES:
        month = {
            effects.RENEWAL: tenants,
            effects.REMINDER: 2 * tenants,
            effects.QUIET_DAY: 30 * tenants,
            effects.PRIVATE: 0.8 * messages,
            effects.GROUPS[10]: 0.19 * messages * 10,
            effects.GROUPS[100]: 0.01 * messages * 100,
        }
        totals = [
            sum(count * prices.dollars(usage(work, runs)[side]) for work, count in month.items())
            for side in SIDES
        ]
        name = f"A month with {tenants:,} tenants and {messages:,} messages"
        yield Figure(name, "dollars for DynamoDB, Lambda and SQS", *totals)
        yield Figure(name, "dollars for texts, at a cent each", *[3 * tenants * prices.TEXT] * 3)
