"""Run the command as `python -m afterwrite_cli`."""

from afterwrite_cli.main import main

main()
