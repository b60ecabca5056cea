"""Names what has no name, so that a pass can print `.name` and the text survives edits."""

from imugi.ir.function import Function
from imugi.ir.types import VOID
from imugi.passes.registry import function_pass


@function_pass("instnamer", "Gives each argument, block and result a name of its own.")
def name_everything(function: Function) -> None:
    names = _Names(function)
    for argument in function.arguments:
        argument.name = argument.name or names.fresh("arg")
    for block in function.blocks:
        block.name = block.name or names.fresh("bb")
        for instruction in block.instructions:
            if instruction.type is not VOID:
                instruction.name = instruction.name or names.fresh("i")


class _Names:
    """As in LLVM, one count serves all the stems."""

    def __init__(self, function: Function) -> None:
        self._taken = {each.name for each in function.instructions}
        self._taken.update([each.name for each in function.arguments])
        self._taken.update([each.name for each in function.blocks])
        self._count = 0

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._count += 1
            name = f"{stem}{self._count}"
        self._taken.add(name)
        return name
