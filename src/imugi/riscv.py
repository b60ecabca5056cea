"""The public base class for targets that are derived from RISC-V."""

from imugi.support.docstrings import restore_docstrings
from imugi.targets.riscv.target import RiscV

__all__ = ["RiscV"]
restore_docstrings(globals())
