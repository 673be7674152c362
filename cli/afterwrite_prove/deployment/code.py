"""Finding a function's or a layer's code on this machine."""

import atexit
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import Json

LOCAL = "local"  # the bucket of code that is in a folder, whose path is then the key

unpacked_from: dict[Path, Path] = {}  # each archive, by the folder that it was unpacked into


def places_of(code: Any, metadata: Json) -> list[str]:
    """Where the code may be, from the template's folder. The likeliest comes first."""
    if asset := metadata.get("aws:asset:path"):
        return [asset]
    if not isinstance(code, dict):
        return [code] if code else []
    if code.get("S3Bucket") == LOCAL:
        return [code["S3Key"]]
    if "S3Key" not in code:
        return []
    # What is to be uploaded: CDK's asset, a package of the Serverless Framework's, or its source.
    key = PurePosixPath(code["S3Key"])
    return [f"asset.{key.stem}", key.name, key.stem]


def folder_among(places: list[Path]) -> Path | None:
    """The folder to import from, for the first of these folders, archives or files that exists."""
    for place in (each.resolve() for each in places):
        if place.is_dir():
            return place
        if place.is_file():
            return _unpacked(place) if place.suffix == ".zip" else place.parent
    return None


@cache
def _unpacked(archive: Path) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="afterwrite-prove-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder)
    except zipfile.BadZipFile as error:
        raise NotLoaded(f"{archive} could not be unpacked: {error}") from None
    unpacked_from[folder] = archive
    return folder
