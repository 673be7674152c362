import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.api.client import DOCUMENT, OPERATIONS


def test_bad_input_is_refused_by_name_and_never_logged(api, world):
    ada, bo = api.users("adalind bo")
    chat, trip, private = ada.group(), ada.post("/trip")["id"], "private words"
    send, entry = f"/chat/{chat}/message", f"/trip/{trip}/entry"
    ada.say(chat, private + "🎉" * (40_000 - len(private)))
    for method, path, body, status, field in [
        ("POST", send, {}, 422, "text"),
        ("POST", send, {"text": ""}, 422, "text"),
        ("POST", send, {"text": [private]}, 422, "text"),
        ("POST", send, {"text": private + "x" * 40_000}, 422, "text"),
        ("POST", send, {"text": private + "\ud83d"}, 422, "text"),
        ("POST", send, {"text": "x" * 1_100_000}, 413, "body"),
        ("POST", send, b'{"text": "' + private.encode(), 422, "body"),
        ("POST", send, b"\xff\xfe", 422, "body"),
        ("POST", send, b"[" * 100_000, 422, "body"),
        ("POST", send, [private], 422, "body"),
        ("POST", "/user", {"username": "a b"}, 422, "username"),
        ("POST", "/chat", {"type": "group", "members": [bo.name] * 1001}, 422, "members"),
        ("PUT", "/me", b'{"a":' * 17 + b"1" + b"}" * 17, 422, ".".join("a" * 17)),
        ("PUT", "/me", {"a": {"": 1}}, 422, "a"),
        ("PUT", "/me", {"big": 10**40}, 422, "big"),
        ("PUT", "/me", {str(n): n for n in range(201)}, 422, "body"),
        ("POST", entry, {"location": {"latitude": 91}}, 422, "location.latitude"),
        ("POST", entry, {"location": {"latitude": float("nan")}}, 422, "location.latitude"),
        ("POST", entry, {"location": {"longitude": 5e-324}}, 422, "location.longitude"),
        ("POST", entry, {"startTimestamp": "soon"}, 422, "startTimestamp"),
        ("POST", entry, {"startTimestamp": 5, "endTimestamp": 4}, 422, "endTimestamp"),
        ("POST", send, {"attributes": {"a": "x" * 20_000}}, 422, "attributes"),
        ("POST", "/user", {"username": ada.sub.replace("0", "A")}, 422, "username"),
        ("PUT", "/me", {"avatarUrl": "javascript:alert(1)"}, 422, "avatarUrl"),
        ("PUT", "/me", {"displayName": ["a"]}, 422, "displayName"),
        ("PUT", f"/inbox/{chat}/mute", {"until": "03/04/2027"}, 422, "until"),
        ("GET", "/sync?cursor=nonsense", None, 422, "cursor"),
        ("GET", "/trip/base64url:*", None, 422, "tripId"),
        ("GET", "/inbox?limit=101", None, 422, "limit"),
        ("GET", "/trip/" + "x" * 1001, None, 422, "tripId"),
    ]:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        problem = ada.expect(status, method, path, data=data)
        assert problem["field"] == field
        assert private not in problem["message"]
    log = world.logs.getvalue()
    assert "request done" in log
    assert not [word for word in (private, ada.token, ada.name) if word in log]


def test_nothing_that_is_sent_is_silently_dropped(api):
    (ada,) = api.users("ada")
    chat, trip = ada.group(), ada.post("/trip")["id"]
    for method, path, body, field in [
        ("POST", f"/chat/{chat}/message", {"text": "x", "attachments": []}, "attachments"),
        ("POST", f"/chat/{chat}/message", {"txet": "x"}, "txet"),
        ("POST", f"/trip/{trip}/entry", {"location": {"lat": 1, "lng": 2}}, "location.lat"),
        ("POST", f"/trip/{trip}/entry", {"start_timestamp": 1}, "start_timestamp"),
        ("POST", "/trip", {"collaborators": ["bo"]}, "collaborators"),
        ("POST", "/story", {"text": "x", "attributes": {}}, "attributes"),
        ("PUT", f"/chat/{chat}/member/ada", {"admin": True}, "admin"),
        ("GET", "/inbox?before=x", None, "before"),
        ("GET", "/me?full", None, "full"),
    ]:
        problem = ada.expect(422, method, path, body)
        assert (problem["code"], problem["field"]) == ("unknown_field", field)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(api, world):
    ada, bo = api.users("adalind bo")
    schema = schemathesis.openapi.from_dict(DOCUMENT)
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    succeeded = set()

    def real_ids():
        chat, trip = ada.group(bo), ada.post("/trip")["id"]
        message = ada.say(chat, "x")["id"]
        world.settle()
        return dict.fromkeys(["id", "chatId"], chat) | {
            "messageId": message,
            "tripId": trip,
            "entryId": ada.post(f"/trip/{trip}/entry")["id"],
            "username": bo.name,
            "who": bo.sub,
        }

    def fuzz(method, path, mode):
        ids, turns = real_ids() if "{" in path else {}, iter(range(10**6))
        if path == "/story/{id}":
            ids["id"] = ada.post("/story", {"text": "x"})["id"]

        @seed(6)
        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(schema[path][method].as_strategy(generation_mode=mode))
        def run(case):
            # Made-up ids stop at 404, so two cases in three get real ones.
            if next(turns) % 3 != 2 and case.path_parameters:
                case.path_parameters = {name: ids[name] for name in case.path_parameters}
            if (method, case.body) == ("POST", {}) and path.endswith("/message"):
                case.body = {"text": "x"}  # the schema cannot say that one of two fields is needed
            reply = case.call_and_validate(base_url=ada.url, session=ada.session, checks=checks)
            if reply.status_code < 300:
                succeeded.add(f"{method} {path}")

        run()

    for method, path in sorted(OPERATIONS, key=lambda route: route == ("DELETE", "/me")):
        fuzz(method, path, GenerationMode.POSITIVE)
        operation = DOCUMENT["paths"][path][method.lower()]
        if "requestBody" in operation or "limit" in json.dumps(operation):
            fuzz(method, path, GenerationMode.NEGATIVE)
    # ada has a username already.
    never = {" ".join(operation) for operation in OPERATIONS} - succeeded
    assert never == {"POST /user"}
