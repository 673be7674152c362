"""Every single fault, at every call of one payment, one reminder and one message."""

from functools import partial
from itertools import count

import pytest

from afterwrite_prove.proof.strikes import strikes_for
from tests.proof import chat, rentals
from tests.proof.storm import Calm
from tests.proof.trial import live
from tests.world import faults
from tests.world.tasks import current_task


class OneFault(Calm):
    """Strikes one of the calls that a day's `writes` cause, and lists all that it could."""

    def __init__(self, world, target, possible):
        super().__init__(world)
        self.target, self.possible, self.numbers = target, possible, count()

    def before_writes(self):
        self.world.settle()
        self.world.intercept = self.strike

    def blow_out(self, day):
        super().blow_out(day)
        self.world.intercept = None

    def strike(self, call, answer):
        strikes = strikes_for(call, self.world.services.tables)
        named = {kind: strike.fault for kind, strike in strikes.items()}
        place = next(self.numbers), current_task().function, call.operation
        for kind, fault in (named | {"deadline": faults.deadline}).items():
            self.possible.append((*place, kind))
            if (*place, kind) == self.target:
                self.injected[kind] += 1
                return fault(call, answer)
        return answer(call)


@pytest.mark.parametrize(
    ("new_history", "operation"),
    [
        pytest.param(rentals.one_payment, "Publish", marks=pytest.mark.slow),
        pytest.param(rentals.one_reminder, "Publish", marks=pytest.mark.slow),
        (chat.one_message, "BatchExecuteStatement"),
    ],
)
def test_no_single_fault_loses_or_doubles_anything_or_needs_a_person(new_history, operation):
    possible = []
    assert not live(new_history(), partial(OneFault, target=None, possible=possible)).problems
    assert operation in {target[2] for target in possible}
    for target in possible:
        verdict = live(new_history(), partial(OneFault, target=target, possible=[]))
        assert (verdict.problems, verdict.injected.total()) == ([], 1), target
        assert not any("redrive" in name for name in verdict.counts), target
