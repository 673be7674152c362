import json

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from afterwrite.core import aws
from tests.e2e.api_client import DOCUMENT, OPERATIONS, unique, users


def test_bad_input_is_refused_by_name_and_never_logged(stack):
    ada, bo = users(stack, 2)
    chat, trip, private = ada.group(), ada.post("/trip")["id"], unique("private")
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
        ("GET", "/inbox?limit=101", None, 422, "limit"),
        ("GET", "/trip/" + "x" * 1001, None, 422, "tripId"),
    ]:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        problem = ada.expect(status, method, path, data=data)
        assert problem["field"] == field
        assert private not in problem["message"]
    pages = aws.client("logs").get_paginator("filter_log_events")
    log = str(list(pages.paginate(logGroupName="/aws/lambda/afterwrite-Api").search("events")))
    assert "request done" in log
    assert not [word for word in (private, ada.token, ada.name) if word in log]


def test_schemathesis_finds_no_server_error(stack):
    ada, bo = users(stack, 2)
    schema = schemathesis.openapi.from_dict(DOCUMENT)
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    succeeded = set()

    def real_ids():
        chat, trip = ada.group(bo), ada.post("/trip")["id"]
        return dict.fromkeys(["id", "chatId"], chat) | {
            "messageId": ada.say(chat, "x")["id"],
            "tripId": trip,
            "entryId": ada.post(f"/trip/{trip}/entry")["id"],
            "username": bo.name,
            "sub": bo.sub,
        }

    def fuzz(method, path, mode):
        ids, turns = real_ids() if "{" in path else {}, iter(range(10**6))

        @seed(6)
        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(schema[path][method].as_strategy(generation_mode=mode))
        def run(case):
            # Made-up ids stop at 404, so two cases in three get real ones.
            if next(turns) % 3 != 2 and case.path_parameters:
                case.path_parameters = {name: ids[name] for name in case.path_parameters}
            reply = case.call_and_validate(base_url=ada.url, session=ada.session, checks=checks)
            if reply.status_code < 300:
                succeeded.add(f"{method} {path}")

        run()

    for method, path in OPERATIONS:
        fuzz(method, path, GenerationMode.POSITIVE)
        operation = DOCUMENT["paths"][path][method.lower()]
        if "requestBody" in operation or "limit" in json.dumps(operation):
            fuzz(method, path, GenerationMode.NEGATIVE)
    # ada has a username already, and cannot take bo out of a chat.
    never = {" ".join(operation) for operation in OPERATIONS} - succeeded
    assert never == {"POST /user", "DELETE /chat/{id}/member/{username}"}
