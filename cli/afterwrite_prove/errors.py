"""Why a world stops. No handler can hide one of these by catching it."""


class Broken(BaseException):
    """A rule of AWS was broken: a role lacks a permission, say."""

    function: str | None = None  # the one that was running, if any


class NotModelled(Broken):
    """The project needs something that the model does not have."""


class NotLoaded(Broken):
    """The template, a handler or the file of writes could not be read."""


class Stalled(Broken):
    """The stack never comes to rest."""
