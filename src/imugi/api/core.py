"""The classes that handles stand for, under one prefix: `core.Block` is behind `Block`."""

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import (
    Constant,
    ConstantBytes,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
)
from imugi.ir.function import Argument, Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Is, Op, Ordering, Pred
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value

__all__ = [
    "Argument", "Block", "Builder", "Constant", "ConstantBytes", "ConstantExpression",
    "ConstantFloat", "ConstantInt", "Flag", "Function", "Global", "GlobalAlias", "GlobalVariable",
    "Instruction", "Is", "Kind", "Module", "Op", "Ordering", "Pred", "Type", "Value",
]  # fmt: skip
