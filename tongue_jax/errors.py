"""The error that users are meant to read."""


class InputError(ValueError):
    """Something the user can put right. The message names the file or setting, the cause and the remedy."""


def require(condition: object, message: str) -> None:
    """Raise `InputError(message)` unless the condition holds."""
    if not condition:
        raise InputError(message)
