"""Cut a failing history of rentals down to a few writes: python -m tests.proof.shrink SEED."""

import random
from functools import partial
from pprint import pformat

import typer

from tests.proof import in_memory, rentals, rentals_plans
from tests.proof.storm import Calm, Storm
from tests.proof.trial import live


def shrink(seed: int):
    """Print the smallest plan found that still fails, ready to become a test."""
    plan = rentals_plans.draw(random.Random(seed))
    storm = partial(Storm, functions=rentals.FUNCTIONS)
    ways = {
        f"in memory, with seed {seed}": partial(in_memory.problems_of, seed=seed),
        "with no faults": partial(_problems, weather=Calm, seed=seed),
        f"in storm {seed}": partial(_problems, weather=storm, seed=seed),
    }
    for way, problems_of in ways.items():
        if problems_of(plan):
            plan = smallest(plan, problems_of)
            print(pformat(plan, width=150, sort_dicts=False), *problems_of(plan), sep="\n")
            print(f"It fails {way}.")
            raise typer.Exit(1)
    print("That history passes.")


def smallest(plan, fails):
    """Leave out one part at a time, from the end, for as long as the plan still fails."""
    place = 0
    while place < len(smaller := list(_smaller(plan))):
        if fails(smaller[place]):
            plan = smaller[place]
        else:
            place += 1
    return plan


def _problems(plan, weather, seed):
    return live(rentals.History(plan=plan), weather, seed).problems


def _smaller(plan):
    days = plan["days"]
    for day in reversed(list(days)[1:]):
        yield plan | {"days": {each: steps for each, steps in days.items() if each != day}}
    for day, steps in reversed(days.items()):
        for fewer in _without_one(steps):
            yield plan | {"days": days | {day: fewer}}
    for fewer in _without_one(plan.get("adopted", [])):
        yield plan | {"adopted": fewer}
    for name in plan["parameters"]:
        yield plan | {"parameters": {n: v for n, v in plan["parameters"].items() if n != name}}


def _without_one(steps):
    """The job stays, since the model takes it to run on each day."""
    for number in reversed(range(len(steps))):
        if steps[number] != ("run_job",):
            yield steps[:number] + steps[number + 1 :]


if __name__ == "__main__":
    typer.run(shrink)
