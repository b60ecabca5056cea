"""How a check fails."""


class Invalid(Exception):
    """The `subject` is an instruction, block, global or node. Callers fill in a missing one."""

    def __init__(self, message: str, subject: object = None) -> None:
        super().__init__(message)
        self.message = message
        self.subject = subject


def require(holds: bool, message: str) -> None:
    """For a fixed message. Where one must be built, test first."""
    if not holds:
        raise Invalid(message)
