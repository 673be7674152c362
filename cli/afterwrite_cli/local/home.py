"""A stack's home: the folder that holds its data, its build and its settings."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

STACK_NAME = "afterwrite"
REGION = "us-east-1"
ACCOUNT = "000000000000"
CREDENTIAL = "test"
BACKLOG_PATH = "/_afterwrite/backlog"  # where the emulator says what its mappings have left to do


class State(BaseModel):
    """What a home remembers between commands."""

    port: int = 0
    pid: int | None = None
    parameters: dict[str, str] = {}
    template: Path | None = None  # None for the command's own, which moves with its install


@dataclass(frozen=True)
class Home:
    """Names the files in one home."""

    path: Path

    @classmethod
    def default(cls) -> "Home":
        """Return the home that AFTERWRITE_HOME names, or else ./.afterwrite."""
        return cls(Path(os.environ.get("AFTERWRITE_HOME") or ".afterwrite").expanduser().resolve())

    @property
    def data(self) -> Path:
        return self.path / "emulator-data"

    @property
    def last_save(self) -> Path:
        """An empty file, touched each time that the emulator has saved its data."""
        return self.data / "last-save"

    @property
    def is_new(self) -> bool:
        return not self._state.exists()

    @property
    def build(self) -> Path:
        return self.path / "local-build"

    @property
    def staged(self) -> Path:
        """The copy of the SAM project that is built."""
        return self.build / "staged"

    @property
    def scratch(self) -> Path:
        return self.path / "emulator-tmp"

    @property
    def log(self) -> Path:
        return self.path / "emulator.log"

    @property
    def sam_env(self) -> Path:
        return self.path / "sam-env.json"

    @property
    def _state(self) -> Path:
        return self.path / "state.json"

    def lock(self) -> FileLock:
        """Return the lock that is held while the stack starts or stops."""
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / "lock")

    def read(self) -> State:
        return (
            State.model_validate_json(self._state.read_bytes()) if self._state.exists() else State()
        )

    def save(self, **changes: object) -> None:
        """Change these fields of the remembered `State`, in one atomic write."""
        draft = self._state.with_suffix(".new")
        draft.write_text(self.read().model_copy(update=changes).model_dump_json(), encoding="utf-8")
        draft.replace(self._state)

    def wipe(self) -> None:
        """Remove what we made and nothing else: the home may be a folder with other files in it."""
        for folder in (self.data, self.build, self.scratch):
            shutil.rmtree(folder, ignore_errors=True)
        for file in (self.log, self.sam_env, self.path / "sam-parameters.yaml", self._state):
            file.unlink(missing_ok=True)
