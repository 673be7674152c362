"""What ops feel: the time from a write to its effect, the rate of one shard, and peak memory."""

from statistics import median

from benchmarks import emulated, model, prices
from benchmarks.cold import cold_start
from benchmarks.effects import Messages, Payments
from benchmarks.figures import Figure
from benchmarks.sides import OURS, PEER
from benchmarks.usage import warm_up

_SIDES = OURS, PEER
_BATCH = 100  # the template's BatchSize
_SINGLE_WRITES = {
    "A payment, to both statuses and its receipt": Payments(earlier=12),
    "A private message, to both inboxes": Messages(2),
    "A message, to 100 inboxes": Messages(100),
}
_FULL_BATCHES = {
    "Payments by different tenants": Payments(_BATCH, earlier=1),
    "Private messages in different chats": Messages(2, chats=_BATCH),
    "Messages to one group of 10": Messages(10, count=_BATCH),
}
_HUNGRIEST = {"UpdateTenantStatus": Payments(_BATCH), "FanOutMessage": Messages(10, count=_BATCH)}


def measure(runs):
    warm_up()
    for name, effect in _SINGLE_WRITES.items():
        computing = _computing(effect, runs)
        waits = [1000 * model.counts(side, effect)["seconds"] for side in _SIDES]
        totals = [
            wait + 1000 * sum(its.values()) for wait, its in zip(waits, computing, strict=True)
        ]
        yield Figure(name, "ms waiting for requests", *waits)
        yield Figure(name, "ms from the write to its effect", *totals)
    for name, effect in _FULL_BATCHES.items():
        computing = zip(_SIDES, _computing(effect, min(runs, 3)), strict=True)
        rates = [_BATCH / _slowest_reader(side, effect, its) for side, its in computing]
        yield Figure(name, "records a second, from one shard", *rates)
    for function, effect in _HUNGRIEST.items():
        peaks = [cold_start(side, function, effect).peak_megabytes for side in _SIDES]
        name = f"{function}, which has {1024 * model.gigabytes(function):.0f} MB, on a full batch"
        yield Figure(name, "peak memory, MB", *peaks)


def _computing(effect, runs):
    """For each side, the seconds that each function's CPU would take on its share of a core."""
    turns = [[emulated.cpu_seconds(side, effect) for side in _SIDES] for _ in range(runs)]
    return [
        {
            function: median(run[function] for run in its)
            / min(1, model.gigabytes(function) / prices.GIGABYTES_A_CORE)
            for function in its[0]
        }
        for its in zip(*turns, strict=True)
    ]


def _slowest_reader(side, effect, computing):
    """The seconds for one batch. Each reader of a shard takes one batch at a time."""
    used = model.counts(side, effect)
    readers = model.stream_readers(side) & computing.keys()
    return max(used[f"seconds in {function}"] + computing[function] for function in readers)
