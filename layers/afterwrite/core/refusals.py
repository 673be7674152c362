"""Why a user's request is turned down. The message is for that user, and is never logged."""


class Refused(Exception):
    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refused):
    """It does not exist, or it is someone else's: the user cannot tell which."""


class NotAllowed(Refused):
    """The user may see it, but not do this to it."""


class Conflict(Refused):
    """It clashes with what is already there."""


class Invalid(Refused):
    """`field` is wrong."""
