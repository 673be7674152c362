"""Inside the emulator: save its data as it runs, so that a kill loses only the last moments.

ministack saves only when it is stopped, and never its streams.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ministack import app
from ministack.core import persistence
from ministack.services import dynamodb, lambda_svc

from afterwrite_cli.local.corrections import Original, wrap
from afterwrite_cli.local.home import Home

_LEAST_PAUSE_SECONDS = 2
_PAUSE_PER_SECOND_SAVING = 20  # no request is answered during a save


class Saver:
    """Saves the emulator's data shortly after each request.

    A save is whole or not there: every file is drafted before any replaces the last.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = Path(persistence.STATE_DIR)
        self._all_drafted = self._folder / "all-drafted"
        self._pause: float = _LEAST_PAUSE_SECONDS
        self._is_due = False

    def install(self) -> None:
        """Finish or drop a save that was cut short, then take over ministack's saving."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._all_drafted.exists():
            self._put_drafts_in_place()
        for draft in self._folder.glob("*.draft"):
            draft.unlink()
        wrap(dynamodb, "get_state", _with_streams)
        wrap(dynamodb, "load_persisted_state", _restore_streams)
        wrap(lambda_svc, "get_state", _without_positions)
        wrap(app, "_handle_pre_body_request", self._save_soon)
        app.save_all = self._save

    async def _save_soon(self, original: Original, method: str, path: str, *rest: Any) -> Any:
        """On the loop that serves requests, so that no write falls between two services' files."""
        if not self._is_due and not path.startswith(("/_ministack", "/_afterwrite")):
            self._is_due = True
            asyncio.get_running_loop().call_later(self._pause, self._save_between_requests)
        return await original(method, path, *rest)

    def _save_between_requests(self) -> None:
        started, self._is_due = time.monotonic(), False
        self._save(app._build_persistence_save_dict())
        took = time.monotonic() - started
        self._pause = max(_LEAST_PAUSE_SECONDS, took * _PAUSE_PER_SECOND_SAVING)

    def _save(self, services: Mapping[str, Callable[[], Any]]) -> None:
        try:
            for service, read_state in services.items():
                if (state := read_state()) is not None:
                    self._draft(service, state)
        except Exception:
            logging.exception("The data could not be saved. The last save stands.")
            return
        self._all_drafted.touch()
        self._put_drafts_in_place()
        self._home.last_save.touch()

    def _draft(self, service: str, state: Any) -> None:
        saved = {"__ministack_format__": persistence._state_format_version(service)}
        text = json.dumps(saved | {"payload": state}, default=persistence._json_default)
        (self._folder / f"{service}.draft").write_text(text, encoding="utf-8")

    def _put_drafts_in_place(self) -> None:
        for draft in self._folder.glob("*.draft"):
            draft.replace(draft.with_suffix(".json"))
        self._all_drafted.unlink()


def _streams() -> dict[str, Any]:
    return {
        "positions": lambda_svc._dynamodb_stream_positions,
        "trimmed": dynamodb._stream_trimmed,
        "records": dynamodb._stream_records,
    }


def _with_streams(original: Original) -> Any:
    """Save the streams too. On AWS, an unread record outlasts a restart of its reader."""
    return original() | {"streams": _streams()}


def _restore_streams(original: Original, state: Any) -> None:
    for name, saved in state.get("streams", {}).items():
        _streams()[name].update(saved)
    original(state)


def _without_positions(original: Original) -> Any:
    """Leave out the mappings' positions. Loaded without records, they would skip new ones."""
    return {name: its for name, its in original().items() if name != "dynamodb_stream_positions"}
