from imugi.ir.intrinsics.names import intrinsic_base_name
from imugi.ir.intrinsics.table import INTRINSICS
from imugi.ir.opcodes import OPCODE_NAMES


def test_a_real_intrinsic_keeps_a_name_that_an_instruction_has_too():
    known = {base for row in INTRINSICS for base in row[0].split()}
    kept = {each for each in OPCODE_NAMES if intrinsic_base_name(f"llvm.{each}.f32") == each}
    assert kept == known.intersection(OPCODE_NAMES)
