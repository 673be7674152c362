"""People who call the local API through its gateway. Each reply is checked against OpenAPI."""

import json
import re
import uuid
from pathlib import Path
from urllib.parse import quote

import jwt
import requests
from jsonschema import Draft202012Validator

from afterwrite_cli.local.tokens import log_in
from afterwrite_cli.stack import connect_local
from tests.e2e.api_provider import new_key

DOCUMENT = json.loads((Path(__file__).parents[2] / "docs/openapi.json").read_bytes())
OPERATIONS = [(method.upper(), path) for path, its in DOCUMENT["paths"].items() for method in its]


def unique(name):
    return f"{name}{uuid.uuid4().hex[:8]}"


def escaped(segment):
    return quote(segment, safe="")


class Client:
    def __init__(self, stack, token, sub=None):
        self.url, self.token, self.sub, self.name = stack.env["api_url"], token, sub, None
        self.session = requests.Session()
        self.session.trust_env = False
        if token:
            self.session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method, path, body=None, **options):
        reply = self.session.request(method, self.url + path, json=body, timeout=60, **options)
        _check_against_document(method, path.partition("?")[0], reply)
        return reply

    def expect(self, status, method, path, body=None, **options):
        reply = self.call(method, path, body, **options)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def get(self, path, status=200):
        return self.expect(status, "GET", path)

    def post(self, path, body=None, status=201, **options):
        return self.expect(status, "POST", path, body, **options)

    def put(self, path, body=None, status=200):
        return self.expect(status, "PUT", path, body)

    def delete(self, path, status=204):
        return self.expect(status, "DELETE", path)

    def every(self, path, field, limit=2, **query):
        """One field of a whole list, read through its cursors."""
        found, cursor = [], None
        while True:
            page = self.expect(200, "GET", path, params={"limit": limit, "cursor": cursor, **query})
            assert len(page["items"]) <= limit
            found += [item[field] for item in page["items"]]
            if not (cursor := page["next"]):
                return found

    def group(self, *others):
        members = [other.name for other in others]
        return self.post("/chat", {"type": "group", "members": members})["id"]

    def say(self, chat, text):
        return self.post(f"/chat/{escaped(chat)}/message", {"text": text})

    def texts(self, chat):
        return self.every(f"/chat/{escaped(chat)}/message", "text")

    def befriend(self, other):
        self.put(f"/friend/{other.name}")
        assert other.put(f"/friend/{self.name}")["status"] == "friends"


def visitor(stack):
    """Has a token, and no username."""
    login = log_in(connect_local(stack.home), unique("login"))
    return Client(stack, login.token, login.sub)


def user(stack, name):
    client = visitor(stack)
    client.name = client.post("/user", {"username": name})["username"]
    return client


def users(stack, count):
    start = unique("user")
    return [user(stack, f"{start}-{n}") for n in range(count)]


def wrongly_signed(token):
    claims = jwt.decode(token, options={"verify_signature": False})
    return jwt.encode(claims, new_key(), "RS256", headers=jwt.get_unverified_header(token))


def _check_against_document(method, path, reply):
    (template,) = (
        template
        for its_method, template in OPERATIONS
        if its_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
    )
    responses = DOCUMENT["paths"][template][method.lower()]["responses"]
    code = str(reply.status_code)
    described = responses[code] if reply.ok else DOCUMENT["components"]["responses"][f"{code[0]}XX"]
    if "content" not in described:
        assert reply.content == b""
        return
    schema = described["content"][reply.headers["Content-Type"]]["schema"]
    assert schema
    Draft202012Validator(schema | {"components": DOCUMENT["components"]}).validate(reply.json())
