"""The stack on this machine: an emulator, filled by a real `sam deploy`."""
