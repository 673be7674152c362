"""A month's bill at three sizes, from the measured units. An estimate: no bill has been seen."""

from collections import Counter

from benchmarks import units
from benchmarks.bench import settings_of
from benchmarks.figures import Figure

# Dollars in us-east-1, on demand, with no free tier.
PRICES = {
    "write units": 0.625e-6,
    "read units": 0.125e-6,
    "invocations": 0.20e-6,
    "queue requests": 0.40e-6,
}
GB_SECOND = 0.0000133334
SECONDS_A_REQUEST = 0.01  # assumed, and as if no two were ever in flight together
TEXT = 0.01  # assumed: it depends on the country

SIZES = ((100, 10_000), (10_000, 1_000_000), (100_000, 30_000_000))  # tenants, and messages


def measure(bench):
    used = units.measure()
    for effect, its in used.items():
        detail = {name: its[name] for name in PRICES}
        yield Figure(f"One {effect}", its["requests"], "requests", detail=detail)
    gigabytes = settings_of("FanOutMessage")["MemorySize"] / 1024  # no function has more
    for tenants, messages in SIZES:
        month = {
            "payment with its receipt": tenants,
            "reminder": 2 * tenants,
            "tenant and property in the daily job": 30 * tenants,
            "message to 2": 0.8 * messages,
            "message to 10": 0.19 * messages,
            "message to 100": 0.01 * messages,
        }
        total = Counter()
        for effect, count in month.items():
            total.update({name: amount * count for name, amount in used[effect].items()})
        dollars = {name: total[name] * price for name, price in PRICES.items()}
        dollars["Lambda time"] = total["requests"] * SECONDS_A_REQUEST * gigabytes * GB_SECOND
        work = f"A month with {tenants:,} tenants and {messages:,} messages"
        detail = dollars | {"texts, besides": 3 * tenants * TEXT}
        yield Figure(work, sum(dollars.values()), "dollars", detail=detail)
