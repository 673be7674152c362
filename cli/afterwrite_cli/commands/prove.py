"""prove: afterwrite-prove's command, which here knows afterwrite's own template too."""

from pathlib import Path

from afterwrite_prove.command import command


def _own_template() -> Path:
    from afterwrite_cli import project  # it loads the SAM command, which is slow

    return project.TEMPLATE


app = command("afterwrite prove", _own_template)
