"""AWS in one process, on a clock of its own: the real handlers under a model of Lambda."""
