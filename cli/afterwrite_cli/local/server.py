"""The emulator's process: python -m afterwrite_cli.local.server HOME [OWNER_PID]."""

import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path

from ministack import app

from afterwrite_cli.local import cold_starts, corrections
from afterwrite_cli.local.home import Home
from afterwrite_cli.local.saving import Saver


def end_with(owner: int) -> None:
    """Kill the emulator and its functions once the process that started it has gone."""
    while os.getppid() == owner:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    if len(sys.argv) > 2:  # a throwaway stack, which is not worth saving
        threading.Thread(target=end_with, args=[int(sys.argv[2])], daemon=True).start()
    else:
        Saver(Home(Path(sys.argv[1]))).install()
    del sys.argv[1:]
    corrections.install()
    cold_starts.install()
    gc.set_threshold(50_000)  # nearly all that it holds is data that stays
    app.main()
