"""`llvm.global_ctors` and `llvm.global_dtors`, whose entries had no third field before LLVM 9."""

from imugi.ir.constants import const_aggregate, const_null
from imugi.ir.globals import GlobalVariable
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import PTR, array_type, struct_type
from imugi.ir.value import Value


def upgrade_structors(module: Module) -> None:
    for name in ("llvm.global_ctors", "llvm.global_dtors"):
        variable = module.symbols.get(name)
        if not isinstance(variable, GlobalVariable) or variable.initializer is None:
            continue
        old = variable.initializer.operands
        fields = variable.value_type.element.fields
        if len(fields) != 2 or not old or any(entry.opcode != Op.AGGREGATE for entry in old):
            continue
        type = struct_type([*fields, PTR])
        entries: list[Value] = [
            const_aggregate(type, [*entry.operands, const_null(PTR)]) for entry in old
        ]
        variable.value_type = array_type(type, len(entries))
        variable.initializer = const_aggregate(variable.value_type, entries)
