"""Inside the emulator: make a function's cold start cheaper.

ministack unpacks every layer again for each process of each function. On AWS a layer is read-only,
so here all of them share one copy.
"""

import hashlib
import io
import os
import threading
from tempfile import mkdtemp
from typing import Any
from zipfile import ZipFile

from ministack.core import lambda_runtime
from ministack.services import lambda_svc

_lock = threading.Lock()
_folders: dict[bytes, str] = {}


def install() -> None:
    """Change how ministack starts a function's process."""
    spawn = lambda_runtime.Worker._spawn

    def spawn_on_shared_layers(worker: Any) -> None:
        config = worker.config
        worker.config = _with_layers_unpacked(config)
        try:
            spawn(worker)
        finally:
            worker.config = config

    lambda_runtime.Worker._spawn = spawn_on_shared_layers
    # Collecting garbage that is not there takes a fifth of the time of importing boto3.
    lambda_runtime._PYTHON_WORKER_SCRIPT = (
        "import gc; gc.set_threshold(50_000)" + lambda_runtime._PYTHON_WORKER_SCRIPT
    )


def _with_layers_unpacked(config: dict[str, Any]) -> dict[str, Any]:
    """Return a function's settings with its layers given as folders, as its process reads them."""
    if not config.get("Runtime", "").startswith("python"):
        return config
    archives = map(lambda_svc._resolve_layer_zip, config.get("Layers", []))
    folders = os.pathsep.join(_unpacked(archive) for archive in archives if archive)
    variables = config.get("Environment", {}).get("Variables", {})
    variables = variables | {"_LAMBDA_LAYERS_DIRS": folders}
    return config | {"Layers": [], "Environment": {"Variables": variables}}


def _unpacked(archive: bytes) -> str:
    key = hashlib.sha256(archive).digest()
    with _lock:
        if key not in _folders:
            folder = mkdtemp(prefix="layer-")
            with ZipFile(io.BytesIO(archive)) as files:
                files.extractall(folder)
            _folders[key] = folder
        return _folders[key]
