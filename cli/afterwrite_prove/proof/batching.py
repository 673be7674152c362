"""Tells code that makes one thing for each batch from code that drops part of a batch."""

from afterwrite_prove.proof.judge import Judge
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.script import Script


def made_by_batch(judge: Judge) -> set[str]:
    """The resources that get fewer things when writes share batches, yet show every record.

    A record shows in a resource if keeping it from the functions changes that resource.
    """
    apart, together = (judge.clean(judge.lines, together=each).run for each in (False, True))
    if together.stall or together.dropped or together.waiting > apart.waiting:
        return set()
    fewer = {
        name
        for name, things in together.outcome.effects.items()
        if len(things) < len(apart.outcome.effects.get(name, []))
    }
    for line in _last_of_each_item(judge):
        if fewer and (unseen := fewer - _showing(judge, line, together=True)):
            fewer -= unseen & _showing(judge, line, together=False)
    return fewer


def _showing(judge: Judge, line: int, *, together: bool) -> set[str]:
    run = judge.play(Run(judge.scope, Script(judge.lines, together), unsent=line))
    reference = judge.clean(judge.lines, together=together).reference
    return {difference.resource for difference in reference.differences(run.outcome)}


def _last_of_each_item(judge: Judge) -> list[int]:
    """A batch may rightly pass over a record that a later one of the same item replaces."""
    latest: dict[object, int] = {}
    for line in judge.lines:
        write = judge.scope.writes[line]
        keys = judge.scope.deployment.tables.get(write.target, {}).get("KeySchema", [])
        item = [write.item.get(key["AttributeName"]) for key in keys]
        latest[(write.target, *item) if keys else line] = line
    return list(latest.values())
