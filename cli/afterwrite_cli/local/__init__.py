"""The local stack: an AWS emulator on this machine, filled by a real `sam deploy`.

Start with `lifecycle.py`. It starts the emulator (`emulator.py`), copies the project
(`staging.py`) and runs SAM (`sam.py`). `server.py` is the emulator's own process.
"""
