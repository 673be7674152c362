"""One history under faults. At each day's end, its domain's own model judges the world."""

import random
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from unittest.mock import patch

from afterwrite_cli.ops.failures import HOLD_SECONDS
from tests.proof import app, chat, push, reactions, rentals, stories, trips
from tests.proof.storm import Calm, Storm
from tests.world.ops import Operator
from tests.world.world import Broken, World

# Their number is no multiple of three, so that each meets every count of shards.
DOMAINS = (rentals, chat, rentals, chat, trips, rentals, chat, rentals, chat, stories, push)
DOMAINS += (reactions, rentals, app)


@dataclass
class Verdict:
    seed: int
    problems: list[str]
    injected: Counter = field(default_factory=Counter)  # faults in single calls
    counts: Counter = field(default_factory=Counter)  # what else happened
    exempt: Counter = field(default_factory=Counter)  # what the model let pass, by reason
    options: str = ""  # of the soak, that a replay needs

    def __str__(self):
        replay = f"Replay it with: make soak ARGS='{self.options}--first {self.seed} --histories 1'"
        return "\n".join([f"Seed {self.seed} failed:", *self.problems[:10], replay])


def trial(seed, domain=None, *, stormy=True):
    """Live one seed's history. Without `stormy` nothing goes wrong, which tests the model."""
    domain = domain or DOMAINS[seed % len(DOMAINS)]
    weather = partial(Storm, functions=domain.FUNCTIONS) if stormy else Calm
    return live(domain.History(random.Random(seed)), weather, seed)


def live(history, weather, seed=0):
    """`weather(world)` gives a Calm, or something like it."""
    parameters = getattr(history, "parameters", {})
    make = getattr(history, "world", World)  # a history may be of another project
    world = make(start=history.days[0].start, seed=seed, shards=1 + seed % 3, **parameters)
    problems = []
    with ExitStack() as stack:
        _seed_the_ids(stack, random.Random(seed))
        for module, values in history.patches.items():
            stack.enter_context(patch.multiple(module, **values))
        sky = weather(stack.enter_context(world))
        try:
            for day in history.days:
                _live_a_day(world, day, sky)
                problems += [f"{each} ({day.start:%F})" for each in history.judge(world, day)]
            problems += _left_behind(world, history.days[-1], sky)
        except Broken as rule:
            problems.append(f"broken: {rule}")
    return Verdict(seed, problems, sky.injected, sky.counts, history.exempt)


def _seed_the_ids(stack, chance):
    """Ids decide the order of keys, and so of calls. A seed replays only if they repeat."""
    stack.enter_context(
        patch("uuid.uuid4", lambda: uuid.UUID(bytes=chance.randbytes(16), version=4))
    )
    stack.enter_context(patch("secrets.token_bytes", chance.randbytes))


def _live_a_day(world, day, sky):
    world.move_to(day.start)
    world.expire_items()
    for write in day.calm:
        write(world)
    sky.before_writes()
    for write in day.writes:
        write(world)
        sky.gust(day)
    sky.blow_out(day)
    world.wait(HOLD_SECONDS)  # a command that died leaves dead letters hidden for this long
    operator, sky.counts["days"] = Operator(world), sky.counts["days"] + 1
    if failures := operator.failures():
        if bug := next((each for each in failures if each.kind == "bug"), None):
            raise Broken(f"{bug.function} met a bug, which a redrive could hide: {bug.reason}")
        waiting = (each for each in failures if each.kind != "bad data")
        for why in {sky.excuse() or _why_it_waits(each, day) for each in waiting}:
            sky.counts[f"days that needed a redrive, {why}"] += 1
        operator.redrive()  # a batch may hold a bad record, which is then a failure of its own
        day.failures = operator.redrive()
        world.settle()
    assert time.time() < day.start.timestamp() + 23 * 3600, "the day ran into the next"


def _why_it_waits(failure, day):
    """Return why this failure may wait for a redrive, or raise Broken if it may not.

    With its retries intact, a function may give up only on a record that is about to expire.
    """
    records = [each["dynamodb"] for each in failure.event.get("Records", ()) if "dynamodb" in each]
    if not any(each["ApproximateCreationDateTime"] < day.start.timestamp() for each in records):
        raise Broken(f"{failure.function} gave up on today's work: {failure.reason}")
    return "after a replay of an earlier day's record"


def _left_behind(world, last_day, sky):
    """What must hold whatever the domain."""
    for failure in last_day.failures:
        if failure.kind != "bad data":
            yield f"lost: redrive leaves {failure.function} on {failure.keys}: {failure.reason}"
    bad_items = " ".join(str(failure.keys) for failure in last_day.failures)
    for drift in Operator(world).verify():
        is_bad_data = all(repr(value) in bad_items for value in drift.keys.values())
        if drift.repairable or not is_bad_data:  # so a check that broke off is a problem
            yield f"lost: verify says of {drift.keys} that {drift.problem}"
    texts = world.items("SmsTable") if "SmsTable" in world.deployment.tables else []
    unknown = sum(text.get("status") == "unknown" for text in texts)
    sky.counts["texts published"] += len(world.services.texts)
    sky.counts["texts listed as unknown"] += unknown
    if unknown > sky.struck("SendSms"):
        yield f"lost: {unknown} texts are unknown, with too few faults to explain it"
