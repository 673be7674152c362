"""What requests to the chat API cost, with the request itself and all that it sets off."""

from benchmarks.figures import Figure
from tests.api.gateway import Gateway
from tests.world.world import World

_UNITS = ("requests", "read units", "write units")


def measure(_):
    with World(EnableApi="true") as world:
        api = Gateway(world)
        ada, bo = api.users("ada bo")

        def used(request, *arguments, functions=()):
            world.settle()
            meter = world.meter(*functions)
            request(*arguments)
            world.settle()
            return meter.copy()

        stream = used(ada.say, ada.private(bo), "Hello", functions=["FanOutMessage"])
        figures = [Figure("A private message, in the stream", u, stream[u]) for u in _UNITS]
        for size in (100, 1000):
            chat = ada.group()
            for number in range(size - 1):
                api.write("Chats", chat, f"member_user-{number}")
            join = used(ada.put, f"/chat/{chat}/member/bo", None, 204)
            figures += [Figure(f"A join, in a group of {size:,}", u, join[u]) for u in _UNITS]
    return figures
