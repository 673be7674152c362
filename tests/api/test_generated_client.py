"""A client that openapi-python-client makes from docs/openapi.json is enough to use the API."""

import importlib
import json
import sys

import httpx
import pytest
from openapi_python_client import generate
from openapi_python_client.config import Config, ConfigFile, MetaType
from pydantic.alias_generators import to_snake

from afterwrite_cli import project
from tests.api.client import DOCUMENT
from tests.api.gateway import URL

PACKAGE = "generated_afterwrite"
OPERATIONS = {
    operation["operationId"]: operation
    for path in DOCUMENT["paths"].values()
    for operation in path.values()
}


@pytest.fixture
def generated(tmp_path, monkeypatch):
    config = Config.from_sources(
        ConfigFile(post_hooks=[], package_name_override=PACKAGE),
        MetaType.NONE,
        project.ROOT / "docs/openapi.json",
        "utf-8",
        overwrite=True,
        output_path=tmp_path / PACKAGE,
    )
    assert list(generate(config=config)) == []
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module(PACKAGE)
    for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[name]


@pytest.mark.slow
def test_it_signs_up_chats_and_pages_through_every_list(generated, api, world):
    models = importlib.import_module(f"{PACKAGE}.models")

    def answer(request):
        status, headers, body = api.answer(
            request.method, request.url, request.headers, request.content
        )
        return httpx.Response(status, headers=headers, content=body)

    def call(sub, operation, *path, **options):
        (tag,) = OPERATIONS[operation]["tags"]
        module = importlib.import_module(f"{PACKAGE}.api.{tag}.{to_snake(operation)}")
        transport = {"transport": httpx.MockTransport(answer), "trust_env": False}
        client = generated.AuthenticatedClient(
            URL, f"sub-{sub}", raise_on_unexpected_status=True, httpx_args=transport
        )
        return module.sync_detailed(*path, client=client, **options).parsed

    for name in ("ada", "bo", "cy", "di", "ed", "fi", "fib"):
        assert call(name, "createUser", body=models.NewUser(username=name)).username == name
    for friend, asker, pest in (("bo", "di", "fi"), ("cy", "ed", "fib")):
        call("ada", "befriend", friend)
        call(friend, "befriend", "ada")
        call(asker, "befriend", "ada")
        call("ada", "block", pest)
        new_chat = models.NewChat.from_dict({"type": "private", "members": [friend]})
        chat = call("ada", "createChat", body=new_chat).id
        trip = call("ada", "createTrip", body=models.NewTrip(name="Paris")).id
        call("ada", "postStory", body=models.NewStory(text="snow"))
        cursor = call("ada", "syncChanges").next_
        for text in ("one", "two"):
            call(friend, "sendMessage", chat, body=models.NewMessage(text=text))
            call("ada", "createEntry", trip, body=models.EntryFields(name=text))
    world.settle()

    lists = [name for name, o in OPERATIONS.items() if "Page" in json.dumps(o["responses"])]
    paths = {"listMembers": [chat], "listMessages": [chat], "listEntries": [trip]}
    counts = {}
    for operation in lists:
        search = {"prefix": "fi"} if operation == "searchUsers" else {}
        page = call("ada", operation, *paths.get(operation, []), limit=1, **search)
        items = list(page.items)
        while page.next_:
            page = call(
                "ada", operation, *paths.get(operation, []), limit=1, cursor=page.next_, **search
            )
            items += page.items
        assert not [item for item in items if isinstance(item, dict)]
        counts[operation] = len(items)
    assert (len(lists), counts) == (11, dict.fromkeys(lists, 2))

    frames = call("ada", "syncChanges", cursor=cursor).items
    assert {(frame.chat_id, frame.text) for frame in frames if hasattr(frame, "text")} >= {
        (chat, "one"),
        (chat, "two"),
    }
    assert call("ada", "getTrip", "none").code == models.ErrorCode.NO_TRIP
