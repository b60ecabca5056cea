"""Lowers `llvm.riscv.v*`, the few hundred intrinsics that clang makes of `<riscv_vector.h>`.

Nearly each is named after a family of instructions. `ir/intrinsics/riscv_vectors.py` says what its
arguments are for, and the table of instructions says the rest. So

    call <vscale x 2 x i32> @llvm.riscv.vadd.mask(%old, %a, i32 5, %mask, i64 %n, i64 1)

is looked up as `vadd.vx`, since one source is an integer. The types are checked against that row,
and give SEW and LMUL. The constant fits `vadd.vi`. Policy 1 frees the tail, so the builder is asked
for `vadd.vi` with `ta, mu`, and `%old` as the passthru.

`arithmetic.py` also has the few that take several instructions: `vmsge` with a scalar, and on RV32
those with a scalar of 64 bits.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.lower.asm_template import result_in
from imugi.codegen.isel.node import Node
from imugi.codegen.vector.lower.context import VectorLowerer
from imugi.codegen.vector.riscv.arithmetic import lower_arithmetic
from imugi.codegen.vector.riscv.call import IntrinsicCall
from imugi.codegen.vector.shapes import is_tuple
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.signatures import find_intrinsic
from imugi.ir.types import I1, Kind, Type, int_type, vector_type
from imugi.ir.upgrade.riscv_vectors import rounds_by_register
from imugi.ir.value import Value
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.isa.standard.v.model import GROUP_EIGHTHS
from imugi.mir.code import ASSEMBLY, MachineInstruction
from imugi.mir.operands import Assembly
from imugi.mir.vectors import GROUP_WORDS
from imugi.support.errors import InputError

# By a part of their names, the intrinsics of extensions that the table lacks.
_ABSENT: Final = {
    "vqdot": "Zvqdotq",
    ".alt": "Zvfofp8min",
    ".sat.": "Zvfofp8min",
    ".q": "Zvfofp8min",
}


def lower_riscv_vector(v: VectorLowerer, instruction: Instruction, name: str) -> Node | None:
    known = find_intrinsic(instruction.callee.name)
    if known is None:
        raise InputError(f"intrinsic @llvm.{name} is not supported")
    call = IntrinsicCall(v.lowerer, instruction, known.base)
    if rounds_by_register(known.base, instruction.subtype):
        raise call.error("lacks its rounding mode, which clang passes from version 17")
    if call.name.startswith("vsetvli"):
        return _set_length(call)
    if call.name.startswith("tuple."):
        return _field_of_tuple(call)
    if call.name in ("vmset", "vmclr"):
        _check_mask(call, call.type, call.type)
        return call.emit(f"{call.name}.m", call.type, [], call.type)
    if "Ptr" in known.parameters:
        return _access(call)
    made = lower_arithmetic(call)
    if made is not None:
        return made
    for part, extension in _ABSENT.items():
        if part in call.name:
            raise call.error(f"belongs to {extension}, which is not supported")
    given = " and ".join([each.type.text for each in call.sources])
    raise call.error(f"has no instruction that makes {call.type} from {given}")


def _set_length(call: IntrinsicCall) -> Node:
    graph = call.graph
    sew = 8 << call.number(call.sources[-2], "a code for SEW", (0, 1, 2, 3))
    code = call.number(call.sources[-1], "a code for LMUL", tuple(GROUP_EIGHTHS))
    type = vector_type(int_type(sew), BLOCK_BITS * GROUP_EIGHTHS[code] // 8 // sew, True)
    wanted = call.word(call.sources[0]) if len(call.sources) == 3 else None
    if call.vectors.shapes.of(type) is None:
        return graph.resize(_ask_machine(call, sew, GROUP_EIGHTHS[code], wanted), call.type)
    return graph.resize(call.vectors.set_length(type, wanted), call.type)


def _ask_machine(call: IntrinsicCall, sew: int, lmul: int, wanted: Node | None) -> Node:
    """For a type that a processor need not have. It may set `vill`, so no state is known after."""
    graph, type = call.graph, f"e{sew}, {GROUP_WORDS[lmul]}, ta, ma"
    result = graph.function.new_register()
    made = MachineInstruction(ASSEMBLY, [result], [])
    own = ("def", 0)
    if wanted is None:
        made.assembly = Assembly(["vsetvli ", f", zero, {type}"], [own])
    else:  # The register of a zero would ask for VLMAX.
        pieces = ["mv ", ", ", "\n\tvsetvli ", ", ", f", {type}"]
        made.assembly = Assembly(pieces, [own, ("use", 0), own, own])
    made.assembly.is_users = graph.function.has_vectors = True
    graph.emit(made, [] if wanted is None else [wanted])
    return result_in(graph, result, graph.word)


def _field_of_tuple(call: IntrinsicCall) -> Node:
    vectors, whole = call.vectors, call.sources[0]
    field = call.sources[1].type if call.name == "tuple.insert" else call.type
    node = call.vector(whole)
    call.check_shape(field)
    shape = vectors.shape(whole.type)
    if not is_tuple(whole.type) or vectors.shape(field).group != shape.group:
        raise call.error(f"cannot find {field} in {whole.type}")
    index = call.number(call.sources[-1], "an index", tuple(range(shape.fields)))
    if call.name == "tuple.insert":
        return vectors.with_part(node, call.vector(call.sources[1]), index)
    return vectors.part(node, field, index)


def _check_mask(call: IntrinsicCall, mask: Type, data: Type) -> None:
    call.check_shape(mask)
    if mask is not data.with_scalar(I1):
        raise call.error(f"needs a mask of type {data.with_scalar(I1)}, not {mask}")


def _access(call: IntrinsicCall) -> Node:
    """A load or a store. The mnemonic is its name with the width of the data or of the indices."""
    is_load = call.name[1] == "l"
    whole = call.roles["old"].type if "old" in call.roles else call.type
    whole = whole if is_load else call.sources[0].type
    call.check_shape(whole)
    type = _field_type(call, whole) if "width" in call.roles else whole
    is_mask = call.name in ("vlm", "vsm")
    if not type.is_vector or is_mask != (type.element is I1):
        raise call.error(f"cannot {'load' if is_load else 'store'} {type}")
    if "mask" in call.roles:
        _check_mask(call, call.roles["mask"].type, type)
    stem = call.name.removesuffix("ff").removesuffix("i").removesuffix("e")
    mnemonic = f"{stem}e{call.vectors.shape(type).sew}{'ff' if 'ff' in call.name else ''}.v"
    if "x" in call.name:
        indices = call.sources[-1].type
        call.check_shape(indices)
        if indices.count != type.count or not indices.element.is_int or indices.element is I1:
            raise call.error(f"cannot index {type} by {indices}")
        mnemonic = f"{stem}ei{indices.element.width}.v"
    mnemonic = f"{call.name}.v" if is_mask else mnemonic
    call.require(mnemonic, type)
    made = call.emit(mnemonic, type, [_operand(call, each) for each in call.sources], whole)
    if call.type.kind != Kind.STRUCT:
        return made
    length = call.graph.resize(call.vectors.length_after(made), call.type.fields[1])
    return call.graph.bundle(call.type, [made, length])


def _operand(call: IntrinsicCall, value: Value) -> Node | int:
    is_word = value.type.is_pointer or value.type.is_int
    return call.word(value, True) if is_word else call.vector(value)


def _field_type(call: IntrinsicCall, whole: Type) -> Type:
    """A tuple's type counts its fields in bytes."""
    size = 1 << call.number(call.roles["width"], "a logarithm of SEW", (3, 4, 5, 6)) - 3
    count = int(call.name.partition("seg")[2][0])
    if not is_tuple(whole) or whole.numbers[0] != count or whole.fields[0].count < size:
        raise call.error(f"needs a tuple of {count} vectors of i{8 * size}, not {whole}")
    type = vector_type(int_type(8 * size), whole.fields[0].count // size, True)
    call.check_shape(type)
    return type
