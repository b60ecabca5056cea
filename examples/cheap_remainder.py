"""Replaces a signed remainder with a mask, where the dividend is known not to be negative."""

from imugi import (
    Builder,
    ConstantInt,
    Function,
    Op,
    Statistic,
    add_to_pipeline,
    const_int,
    function_pass,
    known_bits,
    match,
    remark,
)

masked = Statistic("cheap-remainder", "Remainders made masks")


@function_pass("cheap-remainder")
def cheap_remainder(function: Function) -> None:
    """Turn x % 2^k into a mask when x is not negative"""
    for instruction in function.instructions:
        found = match("srem(x, C)", instruction)
        if found is None or not isinstance(found["C"], ConstantInt):
            continue
        x, divisor = found["x"], found["C"].signed
        if divisor > 0 and divisor.bit_count() == 1 and known_bits(x, instruction).smin >= 0:
            remark("cheap-remainder", instruction, "the dividend is not negative here")
            mask = Builder(instruction).binary(Op.AND, x, const_int(x.type, divisor - 1))
            instruction.replace_and_erase(mask)
            masked.add()


add_to_pipeline("cheap-remainder", at="peephole")
