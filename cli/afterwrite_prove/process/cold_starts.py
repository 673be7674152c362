"""What boto3 works out for each new client and resource, and that is always the same, done once.

A proof has hundreds of cold starts. Each still gets clients of its own.
"""

import copy
import os
from collections.abc import Callable, Hashable
from typing import Any

import botocore.session
from boto3.resources.factory import ResourceFactory
from botocore.args import ClientArgsCreator
from botocore.client import ClientCreator
from botocore.config import Config
from botocore.hooks import BaseEventHooks, _PrefixTrie  # type: ignore[attr-defined]
from botocore.httpsession import URLLib3Session

from afterwrite_prove.process.threads import Replacement


def _once(owner: Any, name: str, key: Callable[..., Hashable]) -> Replacement:
    real, known = getattr(owner, name), {}

    def remembered(*args: Any, **kwargs: Any) -> Any:
        if (found := key(*args, **kwargs)) not in known:
            known[found] = real(*args, **kwargs)
        return known[found]

    return owner, name, remembered


def _create_client(session: Any, *args: Any, **kwargs: Any) -> Any:
    """A copy of the first client that was made with these arguments, variables and hooks."""
    known = session._events._emitter._lookup_cache  # which registering a hook clears
    given = [vars(each) if isinstance(each, Config) else each for each in (*args, *kwargs.values())]
    variables = [pair for pair in os.environ._data.items() if pair[0][:4] in (b"AWS_", "AWS_")]  # type: ignore[attr-defined]
    key = "client", repr((given, list(kwargs), variables))
    if key not in known:
        known[key] = _real_create_client(session, *args, **kwargs)
    client = _twin(known[key], _cache={})
    aliaser, emitter = client.meta.events, client.meta.events._emitter
    hooks = _twin(
        emitter,
        _handlers=_SharedHooks(emitter._handlers._root),
        _unique_id_handlers=dict(emitter._unique_id_handlers),
    )
    client.meta = _twin(client.meta, events=_twin(aliaser, _emitter=hooks))
    client._endpoint = _twin(client._endpoint, _event_emitter=client.meta.events)
    return client


def _twin(original: Any, **changed: Any) -> Any:
    twin = object.__new__(type(original))
    vars(twin).update(vars(original), **changed)
    return twin


class _SharedHooks(_PrefixTrie):  # type: ignore[misc]
    """A client's tree of hooks, which copies a branch only when it is about to change it."""

    def __init__(self, root: Any = None) -> None:
        self._root = root

    def append_item(self, key: str, *args: Any, **kwargs: Any) -> None:
        self._copy_branch(key)
        super().append_item(key, *args, **kwargs)

    def remove_item(self, key: str, value: Any) -> None:
        self._copy_branch(key)
        super().remove_item(key, value)

    def _copy_branch(self, key: str) -> None:
        siblings: Any = vars(self)
        for part in ("_root", *key.split(".")):
            if (node := siblings.get(part)) is None:
                return
            siblings[part] = {name: copy.copy(its) for name, its in node.items()}
            siblings = siblings[part]["children"]


_real_create_client = botocore.session.Session.create_client

REPLACEMENTS: list[Replacement] = [
    (botocore.session.Session, "create_client", _create_client),
    _once(botocore.session, "create_loader", lambda path=None: path),
    _once(ClientCreator, "_load_service_model", lambda _, *service: service),
    _once(
        ResourceFactory,
        "load_from_definition",
        lambda _, resource_name, single_resource_json_definition, service_context: (
            service_context.service_name,
            resource_name,
        ),
    ),
    # Nothing is sent, and a client without these makes its own if it ever sends.
    (ClientArgsCreator, "_build_endpoint_resolver", lambda *_, **__: None),
    (URLLib3Session, "_get_ssl_context", lambda _: None),
    (BaseEventHooks, "_verify_accept_kwargs", lambda *_: None),
]
