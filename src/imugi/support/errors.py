"""The ways to fail: bad input, misuse of the API, a wrong pass, and a bug of ours."""


class InputError(Exception):
    """Input that is invalid or not supported. Commands print it and exit 1."""

    def __init__(
        self, message: str, file: str = "", line: int = 0, column: int = 0, detail: str = ""
    ) -> None:
        super().__init__(message, file, line, column, detail)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.detail = detail  # Lines to show below: the source with a caret, or a hint.

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        head = f"{place or 'imugi'}: error: {self.message}"
        return f"{head}\n{self.detail}" if self.detail else head


class DeclarationError(InputError):
    """A mistake in what a plug-in declares. The loader puts it at the line that made the call."""


class EditError(ValueError):
    """An edit that would make the IR invalid, raised by the call that tried it."""


class WrongPass(Exception):
    """A pass has changed what the code means. Commands print the evidence and exit 3."""


class InternalError(Exception):
    """A broken invariant of Imugi's own. Commands name the pass and function, and exit 70."""


class InvalidCode(InternalError):
    """Wrong machine IR. `subject` is the block, phi or instruction at fault; `place` shows it."""

    def __init__(self, cause: str, subject: object = None, place: str = "") -> None:
        super().__init__(f"{cause}\n{place}" if place else cause)
        self.cause = cause
        self.subject = subject
        self.place = place
