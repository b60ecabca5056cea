"""What is tried on each kind of instruction, in order, after the rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Is, Op, opcodes_in
from imugi.passes.scalar.instcombine import (
    addresses,
    aggregates,
    bit_tests,
    booleans,
    branches,
    canonical,
    conditions,
    demanded,
    floats,
    fortified,
    freezes,
    library,
    linear,
    logical,
    memory,
    permutations,
    phis,
    ranges,
    selects,
    signs,
    truth_tables,
    widths,
)
from imugi.passes.scalar.instcombine.folder import Fold, by_opcode
from imugi.passes.scalar.instcombine.worklist import Worklist

_LOGIC: Final = opcodes_in(Is.BITWISE)
_SHIFTS: Final = opcodes_in(Is.SHIFT)
_RESIZES: Final = opcodes_in(Is.INTEGER_CAST)
_INTEGER_BINARY: Final = opcodes_in(Is.INTEGER_BINARY)
_OPERATIONS: Final = [Op.CALL, *opcodes_in(Is.OPERATOR)]

FOLDS: Final = by_opcode(
    [
        Fold("the same operands", bit_tests.fold_same_operands, _LOGIC),
        Fold("two ranges", ranges.fold_two_comparisons, _LOGIC),
        Fold("two tests of bits", bit_tests.fold_bit_tests, [Op.AND, Op.OR]),
        Fold("one side decides the other", conditions.fold_implied, [Op.AND, Op.OR]),
        Fold("a free inversion", signs.fold_not, [Op.XOR]),
        Fold("one variable", truth_tables.fold_one_variable, _LOGIC),
        Fold("a truth table", truth_tables.fold_truth_table, [*_LOGIC, Op.SELECT]),
        Fold("a linear sum", linear.fold_sum, [Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.XOR, Op.OR]),
        Fold("a free negation", signs.fold_negation, [Op.ADD, Op.SUB, Op.MUL]),
        Fold("an implication", conditions.fold_implication, [Op.ICMP]),
        Fold("a range", ranges.fold_comparison, [Op.ICMP]),
        Fold("demanded bits", demanded.fold_demanded_bits, [*_LOGIC, *_SHIFTS, Op.TRUNC]),
        Fold("another width", widths.fold_cast_of_tree, _RESIZES),
        Fold("a permutation of bits", permutations.fold_permutation, [Op.OR, Op.CALL]),
        Fold("an inverted condition", selects.fold_inverted_condition, [Op.SELECT]),
        Fold("arms under their condition", conditions.fold_select_arms, [Op.SELECT]),
        Fold("a select that is decided", conditions.fold_decided_selects, [Op.SELECT]),
        Fold("a logical and or or", logical.fold_logical, [Op.SELECT]),
        Fold("a chain of conditions", logical.fold_chain, [Op.AND, Op.OR, Op.SELECT]),
        Fold("an operation common to both arms", selects.fold_common_operation, [Op.SELECT]),
        Fold(
            "inverted operands",
            signs.fold_inverted_operands,
            [*_LOGIC, Op.ADD, Op.SUB, Op.ICMP, Op.SELECT, Op.CALL],
        ),
        Fold("arithmetic on booleans", booleans.fold_booleans, [*_INTEGER_BINARY, Op.ICMP]),
        Fold("an operation on a select", selects.fold_into_select, _OPERATIONS),
        Fold("one index at a time", addresses.split_address, [Op.GETELEMENTPTR]),
        Fold("two offsets", addresses.merge_addresses, [Op.GETELEMENTPTR]),
        Fold("a constant in an index", addresses.fold_index, [Op.GETELEMENTPTR]),
        Fold("a difference of addresses", addresses.fold_pointer_difference, [Op.SUB]),
        Fold("a comparison of addresses", addresses.fold_pointer_comparison, [Op.ICMP]),
        Fold("a load from one of two places", memory.fold_load_of_select, [Op.LOAD]),
        Fold("a part of an overflow test", aggregates.fold_overflow_part, [Op.EXTRACTVALUE]),
        Fold("an aggregate rebuilt", aggregates.fold_rebuilt_aggregate, [Op.INSERTVALUE]),
        Fold("one lane", aggregates.fold_lane, [Op.EXTRACTELEMENT]),
        Fold("a shuffle", aggregates.fold_shuffle, [Op.SHUFFLEVECTOR]),
        Fold("two bitcasts", aggregates.fold_bitcast, [Op.BITCAST]),
        Fold("float arithmetic", floats.fold_arithmetic, [Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV]),
        Fold("a float conversion", floats.fold_conversion, opcodes_in(Is.FLOAT_CAST)),
        Fold("a float comparison", floats.fold_comparison, [Op.FCMP]),
        Fold("a call on widened floats", floats.fold_widened_call, [Op.CALL]),
        Fold("a magnitude", floats.fold_magnitude, [Op.CALL]),
        Fold("a needless freeze", freezes.fold_freeze, [Op.FREEZE]),
    ]
)


@final
class Edit:
    """`run` changes the function through the worklist, and says whether it did."""

    def __init__(
        self, name: str, run: Callable[[Worklist, Instruction], bool], opcodes: list[int]
    ) -> None:
        self.name = name
        self.run = run
        self.opcodes = opcodes


_EDITS: Final = [
    Edit("a dead cycle", phis.erase_dead_cycle, [Op.PHI]),
    Edit("phis of one value", phis.replace_trivial_web, [Op.PHI]),
    Edit("twin phis", phis.merge_with_twin, [Op.PHI]),
    Edit("a phi of a condition", phis.replace_with_condition, [Op.PHI]),
    Edit("an operation common to all entries", phis.sink_common_operation, [Op.PHI]),
    Edit("an operation on a phi", phis.hoist_into_phi, [*_OPERATIONS, Op.SELECT, Op.FREEZE]),
    Edit("an inversion for all users", branches.invert_for_all_users, [Op.XOR]),
    Edit("a branch's condition", branches.simplify_branch, [Op.BR]),
    Edit("a switch's value", branches.simplify_switch, [Op.SWITCH]),
    Edit("code before unreachable", branches.erase_before_unreachable, [Op.UNREACHABLE]),
    Edit("a load of the type that is used", memory.load_as_used, [Op.BITCAST]),
    Edit("a store", memory.simplify_store, [Op.STORE]),
    Edit("a known alignment", memory.raise_alignment, [Op.LOAD, Op.STORE]),
    Edit("a small copy or fill", memory.simplify_memory_intrinsic, [Op.CALL]),
    Edit("a check that cannot fail", fortified.drop_needless_check, [Op.CALL]),
    Edit("a library call", library.fold_library_call, [Op.CALL]),
    Edit("a needless stack slot", memory.simplify_alloca, [Op.ALLOCA]),
    Edit(
        "flags that always hold",
        canonical.infer_flags,
        [Op.ADD, Op.SUB, Op.MUL, *_SHIFTS, Op.OR, Op.TRUNC, Op.ZEXT],
    ),
    Edit(
        "moved to the one branch that uses it",
        branches.sink,
        [Op.CALL, Op.LOAD, *opcodes_in(Is.COMPUTATION)],
    ),
]
EDITS: Final = [
    [edit for edit in _EDITS if opcode in edit.opcodes] for opcode in range(len(OPCODE_NAMES))
]
