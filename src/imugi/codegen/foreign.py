"""IR that was made for another machine.

A front end builds its machine's ABI into the IR: the sizes of types, how `va_arg` finds an
argument, how structs are split for a call. Most small programs lean on none of that, and compile
for RISC-V as they are. One difference is translated: RV64 passes a 32-bit integer sign-extended,
and other machines leave its upper half to chance. A module that leans on any other is refused.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.messages import error_in, place_error
from imugi.ir.attributes import AttributeList, AttributeSet
from imugi.ir.constants import InlineAsm
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import I32, PPC_FP128, X86_FP80, Kind, Type
from imugi.support.errors import InputError

# C functions whose structs, constants or numbers differ among machines.
_UNPORTABLE: Final = (
    "setjmp sigsetjmp longjmp siglongjmp longjmp_chk getcontext setcontext makecontext swapcontext "
    "stat lstat fstat fstatat xstat lxstat fxstat ftw nftw syscall ptrace epoll_ctl epoll_wait "
    "epoll_pwait semctl fegetround fesetround fegetenv fesetenv feholdexcept feupdateenv "
    "feclearexcept feraiseexcept fetestexcept fegetexceptflag fesetexceptflag"
).split()
_OTHER_MACHINES: Final = ("x86.", "aarch64.", "arm.", "ppc.", "mips.", "loongarch.", "wasm.")


def adopt_foreign_module(module: Module, layout: DataLayout, is_other_family: bool) -> None:
    """`layout` is the new one. Within a family, such as RV32 and RV64, only that differs."""
    width = layout.pointer_width()
    if "llvm.module.flags" not in module.named_metadata and not module.layout.big_endian:
        module.layout = layout  # No front end made it, so none has worked out sizes.
    try:
        _check_types(module, layout)
        if is_other_family and module.assembly:
            raise InputError("the module has assembly")
        if is_other_family and module.flag("cf-protection-return"):
            raise InputError("the module counts on a shadow stack in hardware")
        for function in module.functions:
            _adopt_function(function, layout, is_other_family)
    except InputError as error:
        raise InputError(
            f"{error.message}, which ties it to '{module.triple}'",
            error.file or module.path,
            error.line,
            error.column,
            f"Make the IR for RISC-V: give clang --target=riscv{width}-linux-gnu, or rustc"
            f" --target=riscv{width}gc-unknown-linux-gnu.",
        ) from None


def _is_laid_out_alike(type: Type, old: DataLayout, new: DataLayout) -> bool:
    if type.kind == Kind.ARRAY:
        return _is_laid_out_alike(type.element, old, new)
    if type.opaque or type.holds_scalable or type.kind == Kind.TARGET:
        return True
    for index, field in enumerate(type.fields):
        if not _is_laid_out_alike(field, old, new):
            return False
        if old.offset_of(type, index) != new.offset_of(type, index):
            return False
    return old.size_of(type) == new.size_of(type)


def _check_type(type: Type, old: DataLayout, new: DataLayout) -> None:
    if not _is_laid_out_alike(type, old, new):
        raise InputError(f"the type {type} is laid out differently in memory")


def _check_types(module: Module, layout: DataLayout) -> None:
    if module.layout.big_endian:
        raise InputError("the module is big-endian")
    for variable in module.variables:
        if variable.value_type.is_aggregate and not variable.name.startswith("llvm."):
            _check_type(variable.value_type, module.layout, layout)


def _adopt_function(function: Function, layout: DataLayout, is_other_family: bool) -> None:
    extends = is_other_family and layout.pointer_width() == 64
    if extends and function.return_type is I32 and not function.is_declaration:
        function.attributes = function.attributes.with_result(_signed(function.attributes.result))
    for instruction in function.instructions:
        try:
            _check_floats(instruction)
            _check_memory(instruction, function.module.layout, layout)
            if instruction.is_call:
                _check_call(instruction, layout, is_other_family)
            elif instruction.opcode == Op.VA_ARG and is_other_family:
                raise InputError("it reads variadic arguments")
        except InputError as error:
            place_error(error, instruction.location)
            raise error_in(function, error) from None
        if extends and instruction.is_call and not instruction.intrinsic:
            instruction.attributes = _with_signed_arguments(instruction)


def _check_floats(instruction: Instruction) -> None:
    for value in [instruction, *instruction.operands]:
        if value.type is X86_FP80 or value.type is PPC_FP128:
            raise InputError(f"its `long double` is {value.type}")


def _check_memory(instruction: Instruction, old: DataLayout, new: DataLayout) -> None:
    opcode = instruction.opcode
    if opcode == Op.GETELEMENTPTR or (opcode == Op.ALLOCA and instruction.subtype.is_aggregate):
        _check_type(instruction.subtype, old, new)
    elif opcode == Op.LOAD or opcode == Op.STORE:
        is_store = opcode == Op.STORE
        type = instruction.operands[0].type if is_store else instruction.type
        address = instruction.operands[int(is_store)]
        # A variable that holds just this value may change its size.
        if address.opcode != Op.ALLOCA and address.opcode != Op.VARIABLE:
            _check_type(type, old, new)


def _check_call(call: Instruction, layout: DataLayout, is_other_family: bool) -> None:
    callee = call.callee
    module = call.function.module
    if isinstance(callee, InlineAsm):
        named = [each for each in callee.constraints.split(",") if each.lstrip("=&*")[:1] == "{"]
        if is_other_family and (callee.text.strip() or named):
            raise InputError("it has inline assembly")
    elif call.intrinsic:
        if is_other_family and call.intrinsic in ("va_start", "va_copy"):
            raise InputError("it reads variadic arguments")
        if call.intrinsic.startswith(_OTHER_MACHINES):
            raise InputError(f"it calls '{callee.name}'")
    elif isinstance(callee, Function) and callee.is_declaration:
        name = callee.name
        if name.lstrip("_").removesuffix("64") in _UNPORTABLE or "windows" in module.triple:
            raise InputError(f"it calls '{name}', whose types differ on RISC-V")
        old_width = module.layout.pointer_width()
        for index, type in enumerate([call.type, *[each.type for each in call.arguments]]):
            if old_width != layout.pointer_width() and type.is_int and type.width == old_width:
                raise InputError(f"it calls '{name}' with an {type}, which may be a `long`")
            copied = call.parameter_attributes(index - 1, "byval") if index else None
            held = None if copied is None else copied.type_of("byval")
            most = layout.pointer_width() // 4
            is_small_copy = held is not None and layout.least.size_of(held) <= most
            is_aligned = index != 0 and call.has_parameter_attribute(index - 1, "alignstack")
            if is_other_family and (is_small_copy or is_aligned or _scalar_count(type) > 2):
                raise InputError(f"it passes a struct to or from '{name}' in another way")


def _scalar_count(type: Type) -> int:
    if type.kind == Kind.STRUCT:
        return sum([_scalar_count(each) for each in type.fields])
    return type.count * _scalar_count(type.element) if type.is_aggregate or type.is_vector else 1


def _signed(attributes: AttributeSet) -> AttributeSet:
    return attributes if attributes.has("zeroext") else attributes.adding("signext")


def _with_signed_arguments(call: Instruction) -> AttributeList:
    attributes = call.attributes
    for index, argument in enumerate(call.arguments):
        if argument.type is I32 and not call.has_parameter_attribute(index, "zeroext"):
            attributes = attributes.with_parameter(index, _signed(attributes.parameter(index)))
    return attributes
