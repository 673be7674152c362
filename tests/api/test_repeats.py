"""A request that is repeated with its Idempotency-Key does nothing more, whatever came between."""

from itertools import count

from tests.api.client import OPERATIONS, escaped
from tests.world import faults
from tests.world.ops import Operator

KEY = {"Idempotency-Key": "k1"}


def test_a_repeated_clear_spares_what_came_since(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    ada.say(chat, "seen")
    world.settle()
    world.fail("TransactWriteItems", faults.death_after, function="Api")
    bo.delete(f"/inbox/{chat}", 500, headers=KEY)
    ada.say(chat, "unseen")
    world.settle()
    bo.delete(f"/inbox/{chat}", headers=KEY)
    assert bo.texts(chat) == ["unseen"]


def test_a_clear_through_a_key_leaves_later_messages(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    keys = [ada.say(chat, text)["key"] for text in ("one", "two", "three")]
    world.settle()
    for key, left in zip(keys, (["three", "two"], ["three"], []), strict=True):
        bo.delete(f"/inbox/{chat}?key={escaped(key)}")
        world.settle()
        held = [i["text"] for i in world.items("InboxTable") if i["user"] == "bo" and "text" in i]
        assert bo.texts(chat) == sorted(held) == left
        assert bo.every("/inbox", "unread") == [len(left)] * bool(left)
        assert Operator(world).verify() == []
    assert bo.delete(f"/inbox/{chat}?key=message_0", 404)["code"] == "no_message"


def test_a_repeat_gives_the_first_answer_although_a_new_request_would_be_refused(api):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    sent = bo.post(f"/chat/{chat}/message", {"text": "bye"}, headers=KEY)
    ada.delete(f"/chat/{chat}/member/bo")
    assert bo.post(f"/chat/{chat}/message", {"text": "bye"}, headers=KEY) == sent
    made = ada.call("POST", "/trip")
    trip, headers = f"/trip/{made.json()['id']}", KEY | {"If-Match": made.headers["ETag"]}
    assert ada.put(trip, {"name": "Oslo"}, headers=headers) == ada.put(
        trip, {"name": "Oslo"}, headers=headers
    )


def test_a_request_that_changed_nothing_or_was_refused_does_nothing_later(api):
    ada, bo, cy = api.users("ada bo cy")
    chat = ada.group(bo)
    ada.put(f"/chat/{chat}/member/bo", status=204, headers=KEY)
    refusal = cy.post(f"/chat/{chat}/message", {"text": "early"}, 404, headers=KEY)
    bo.delete(f"/chat/{chat}/member/bo")
    ada.put(f"/chat/{chat}/member/cy", status=204)
    ada.put(f"/chat/{chat}/member/bo", status=204, headers=KEY)
    assert cy.post(f"/chat/{chat}/message", {"text": "early"}, 404, headers=KEY) == refusal
    assert ada.every(f"/chat/{chat}/member", "username") == ["ada", "cy"]


def test_a_repeated_erasure_spares_the_next_account(api, world):
    (ada,) = api.users("ada")
    world.fail("SendMessageBatch", faults.death_after, function="Api")
    ada.delete("/me", 500, headers=KEY)
    world.settle()
    ada.post("/user", {"username": "anew"})
    ada.delete("/me", headers=KEY)
    assert ada.get("/me")["username"] == "anew"


def test_every_route_stores_its_receipt_with_its_effect_and_repeats_write_nothing(api, world):
    """Each function dies just after the write that holds the receipt, and is asked again."""
    bo, cy, _ = api.users("bo cy di")
    ada, keys, made, covered = api.visitor(), count(), [], set()

    def dying(call, answer):
        is_deciding = call.operation != "GetItem" and "receipt#" in str(call.request)
        assert not is_deciding or call.operation != "PutItem", "the receipt came on its own"
        return faults.death_after(call, answer) if is_deciding else answer(call)

    def do(route, body=None, **ids):
        method, template = route.split()
        request = method, template.format(**ids), body
        headers = {"Idempotency-Key": str(next(keys))}
        world.intercept = dying
        assert ada.call(*request, headers=headers).status_code == 500, route
        world.intercept = None
        reply = ada.call(*request, headers=headers)
        assert reply.ok, route
        made.append((request, headers, reply.status_code, reply.content and reply.json().get("id")))
        covered.add((method, template))
        world.settle()
        return made[-1][-1]

    do("POST /user", {"username": "ada"})
    do("PUT /me", {"displayName": "Ada"})
    do("POST /me/login")
    for method in ("PUT", "DELETE"):
        do(method + " /friend/{username}", username="bo")
        do(method + " /block/{username}", username="di")
    do("DELETE /story/{id}", id=do("POST /story", {"text": "x"}))
    do("POST /chat", {"type": "private", "members": ["bo"]})
    chat = do("POST /chat", {"type": "group", "members": ["bo"]})
    do("PUT /chat/{id}", {"name": "x"}, id=chat)
    do("PUT /chat/{id}/member/{username}", id=chat, username="cy")
    for method in ("PUT", "DELETE"):
        do(method + " /chat/{id}/admin/{username}", id=chat, username="bo")
        do(method + " /chat/{id}/do-not-invite", id=chat)
        do(method + " /inbox/{chatId}/mute", chatId=chat)
    message = do("POST /chat/{id}/message", {"text": "x"}, id=chat)
    do("PUT /chat/{id}/message/{messageId}", {"text": "y"}, id=chat, messageId=message)
    do("POST /inbox/{chatId}/read", chatId=chat)
    do("DELETE /inbox/{chatId}", chatId=chat)
    do("DELETE /chat/{id}/message/{messageId}", id=chat, messageId=message)
    do("DELETE /chat/{id}/member/{username}", id=chat, username=cy.name)
    do("DELETE /chat/{id}", id=chat)
    trip = do("POST /trip")
    do("PUT /trip/{tripId}", {"name": "x"}, tripId=trip)
    for method in ("PUT", "DELETE"):
        do(method + " /trip/{tripId}/collaborator/{who}", tripId=trip, who=bo.sub)
    entry = do("POST /trip/{tripId}/entry", tripId=trip)
    do("PUT /trip/{tripId}/entry/{entryId}", {"name": "x"}, tripId=trip, entryId=entry)
    do("DELETE /trip/{tripId}/entry/{entryId}", tripId=trip, entryId=entry)
    do("DELETE /trip/{tripId}", tripId=trip)
    changing = {operation for operation in OPERATIONS if operation[0] != "GET"}
    assert changing - covered == {("DELETE", "/me")}  # which has a test of its own
    world.wait(6 * 86400)
    written = sum(map(len, world.records.values()))
    for request, headers, status, its_id in made:
        reply = ada.call(*request, headers=headers)
        assert (reply.status_code, reply.content and reply.json().get("id")) == (status, its_id)
    assert sum(map(len, world.records.values())) == written
