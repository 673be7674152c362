"""Copy the library's source here from ../layers, where it is written, and then build.

It is a copy, not a link, because `sam build` zips this folder alone out of a git URL, and builds
the wheel from that zip.
"""

import shutil
from pathlib import Path

from setuptools import setup

HERE = Path(__file__).resolve().parent
SOURCE, COPY = HERE.parent / "layers/afterwrite", HERE / "afterwrite"

if SOURCE.is_dir():
    for stale in (COPY, HERE / "build/lib"):
        shutil.rmtree(stale, ignore_errors=True)
    for name in ("core", "reactions"):
        shutil.copytree(SOURCE / name, COPY / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("__init__.py", "py.typed"):
        shutil.copy(SOURCE / name, COPY)
    shutil.copy(HERE.parent / "LICENSE", HERE)

setup()
