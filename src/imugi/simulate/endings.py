"""The ways in which a simulated program ends."""

SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGSEGV = 4, 5, 6, 7, 11


class Exit(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Fault(Exception):
    """The program did what Linux would end it for, with `signal`."""

    def __init__(self, signal: int, cause: str) -> None:
        super().__init__(cause)
        self.signal = signal


class BadAddress(Fault):
    """Python was given an address that the program has no right to."""

    def __init__(self, address: int) -> None:
        super().__init__(SIGSEGV, f"invalid access to address {address:#x}")
