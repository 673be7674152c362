"""Every AWS or HTTP call that is not modelled: its reply, and what it changed."""

import fnmatch
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import botocore.session
import yaml  # type: ignore[import-untyped]
from botocore.exceptions import UnknownServiceError

from afterwrite_prove.calls import HTTP, Call, Reply
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import Json
from afterwrite_prove.process.shapes import made_up

_TELEMETRY = ("cloudwatch", "logs", "xray")
_READS = re.compile(
    "(Admin|Batch)?(Get|List|Describe|Head|Search|Query|Scan|Select|Lookup|Check|Detect|Assume"
    "|Decrypt|Encrypt|Generate|Translate|Converse|InvokeModel|InvokeEndpoint|Retrieve|Synthesize)"
)
_SETS = re.compile("(Admin|Batch)?(Put(?!Record|Events)|Update|Set|Delete|Copy|Tag|Untag)")
_OF_A_NAMED_THING = re.compile("(Create|Start|Put|Update|Delete)(.+)")
_TOKEN = re.compile(r"(?i)client(request)?token|(x-)?idempotency-?(token|key)|tasktoken")
_ALREADY_THERE = re.compile("AlreadyExists|Conflict")
_HTTP_FIELDS = {"status", "json", "body", "headers", "read"}


class Outcome(NamedTuple):
    """What one call changed. A later one with the same key replaces it."""

    key: str | None
    value: Json


def is_telemetry(call: Call) -> bool:
    return call.service in _TELEMETRY


def read_stubs(stubs: Mapping[str, Json] | Path | str) -> dict[str, Json]:
    """Replies by call, from a JSON or YAML file or a mapping, with each name checked.

    A name is `service.Operation`, or a method and a URL that may have `*` in it.
    """
    try:
        is_file = isinstance(stubs, Path | str)
        given = yaml.safe_load(Path(str(stubs)).read_bytes().expandtabs()) if is_file else stubs
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise NotLoaded(f"The stubs in {stubs} could not be read: {error}") from None
    if not isinstance(given, Mapping) or not all(isinstance(r, Mapping) for r in given.values()):
        raise NotLoaded('Stubs are replies by call: {"ssm.GetParameter": {"Parameter": {...}}}')
    return {_checked(str(name).strip(), reply): dict(reply) for name, reply in given.items()}


def _checked(name: str, reply: Json) -> str:
    if found := re.fullmatch(r"(\w+)\s+(https?://\S+)", name):
        name, fields = f"{found[1].upper()} {found[2]}", _HTTP_FIELDS
    else:
        service, _, operation = re.sub("[: ]+", ".", name).casefold().partition(".")
        try:
            model = botocore.session.get_session().get_service_model(service)
        except UnknownServiceError:
            shapes = "service.Operation, as boto3 names them, nor a method and a URL"
            raise NotLoaded(f"The stub {name} is not {shapes}.") from None
        spelled = {each.casefold(): each for each in model.operation_names}
        if (operation := operation.replace("_", "")) not in spelled:
            raise NotLoaded(f"The stub {name} names no operation of {service}.")
        shape = model.operation_model(spelled[operation]).output_shape
        name, fields = f"{service}.{spelled[operation]}", {*getattr(shape, "members", ()), "read"}
    if unknown := sorted(reply.keys() - fields):
        known = ", ".join(sorted(fields))
        raise NotLoaded(f"The stub {name} has no field {unknown[0]}. It has: {known}")
    return name


class Stubs:
    """A call gets the user's reply, or one made up from botocore's model of its service."""

    def __init__(self, replies: Mapping[str, Json]) -> None:
        self.replies = replies
        self.called: set[str] = set()  # each call's name
        self.used: set[str] = set()  # the names of the user's stubs
        self.outcomes: dict[str, list[Outcome]] = {}  # by service, or by host
        self._tokens: set[tuple[str, str]] = set()

    def answer(self, call: Call) -> Reply:
        name, stub = _name_of(call), self._stub_for(call)
        self.called.add(name)
        token = _token_of(call)
        if self.is_effect(call) and (name, token) not in self._tokens:
            if refusal := self._conflict(call):
                return refusal
            if token:
                self._tokens.add((name, token))
            for outcome in _outcomes(call):
                kept = self.outcomes.setdefault(call.receiver, [])
                if outcome.key:
                    kept[:] = [each for each in kept if each.key != outcome.key]
                kept.append(outcome)
        if call.service == HTTP:
            return int(stub.get("status", 200)), stub
        return 200, made_up(call.model.output_shape, stub)

    def is_effect(self, call: Call) -> bool:
        """Whether the call changes something that matters."""
        if "read" in (stub := self._stub_for(call)):
            return not stub["read"]
        if _method_of(call) in ("GET", "HEAD", "OPTIONS"):
            return False
        return not (is_telemetry(call) or _READS.match(call.operation))

    def _stub_for(self, call: Call) -> Json:
        names = [_name_of(call)]
        if call.service == HTTP:
            names.insert(0, f"{call.operation} {call.request['url']}")
        for name in names:
            for pattern, reply in self.replies.items():
                if name == pattern or fnmatch.fnmatchcase(name, pattern):
                    self.used.add(pattern)
                    return reply
        return {}

    def _conflict(self, call: Call) -> Reply | None:
        """AWS refuses to create a named thing twice."""
        if not call.operation.startswith("Create") or not (key := _named_thing(call)):
            return None
        made = [each.value for each in self.outcomes.get(call.service, []) if each.key == key]
        codes = [s.error_code for s in call.model.error_shapes if _ALREADY_THERE.search(s.name)]
        if made and codes and not made[0]["call"].startswith("Delete"):
            return call.error(409, codes[0], f"The {key} already exists.")
        return None


def _name_of(call: Call) -> str:
    if call.service == HTTP:
        return f"{call.operation} {call.request['url'].partition('?')[0]}"
    return f"{call.service}.{call.operation}"


def _method_of(call: Call) -> str:
    return call.operation if call.service == HTTP else str(call.model.http["method"])


def _is_token(call: Call, field: str) -> bool:
    member = getattr(call.model and call.model.input_shape, "members", {}).get(field)
    return bool(_TOKEN.fullmatch(field) or (member and member.metadata.get("idempotencyToken")))


def _token_of(call: Call) -> str:
    fields = call.request["headers"] if call.service == HTTP else call.request
    return next((str(value) for name, value in fields.items() if _is_token(call, name)), "")


def _named_thing(call: Call) -> str | None:
    """`Schedule "a"`, for a call that creates, changes or deletes the schedule named a."""
    if call.service == HTTP or not (found := _OF_A_NAMED_THING.fullmatch(call.operation)):
        return None
    fields = ("GroupName", "Name", "name", f"{found[2]}Name")
    names = [str(call.request[field]) for field in fields if field in call.request]
    is_named = any(field in call.request for field in fields[1:])
    return f"{found[2]} {json.dumps('/'.join(names))}" if is_named else None


def _outcomes(call: Call) -> Iterator[Outcome]:
    is_repeatable = _method_of(call) in ("PUT", "DELETE")
    if call.service == HTTP:
        url, body = call.request["url"], _opened(call.request)
        value = {"call": call.operation, "url": url, "body": body}
        yield Outcome(url if is_repeatable else None, value)
        return
    request = {n: its for n, its in call.request.items() if not _is_token(call, n)}
    # A batch is as many changes as it has entries, so that its size makes no difference.
    field = next((n for n in ("Records", "Entries") if isinstance(request.get(n), list)), None)
    for each in [request | {field: entry} for entry in request[field]] if field else [request]:
        key = _named_thing(call)
        if not key and (is_repeatable or _SETS.match(call.operation)):
            key = f"{call.operation} {json.dumps(each, sort_keys=True, default=str)}"
        yield Outcome(key, {"call": call.operation} | each)


def _opened(request: Json) -> Any:
    """A form's fields, so that one which varies does not hide the rest."""
    text = request["body"].decode(errors="backslashreplace")
    is_form = "x-www-form-urlencoded" in request["headers"].get("content-type", "")
    return (
        dict(parse_qsl(text))
        if is_form and not text.startswith(("{", "[")) and "=" in text
        else text
    )
