"""Random calls of the intrinsics behind `<riscv_vector.h>`, made from the table of instructions.

A case loads its operands from shared pools, calls one intrinsic, and stores all of the result in a
place of its own. It also knows which bits of that place the policy defines.
"""

import re
from functools import cache

from test_simulator_with_qemu import random_float, random_integer
from test_vectors_with_qemu import EXTENSIONS, KINDS

from imugi.ir.intrinsics.riscv_vectors import parameter_roles, riscv_vector_rows
from imugi.isa.standard.v import vector_instructions
from imugi.isa.standard.v.model import ELEMENT_WIDTHS, GROUP_EIGHTHS, OperandLayout, VectorWalk

LENGTHS = (128, 256)
PAGE = 4096
POOLS = [(kind, bits) for kind in ("integer", "float", "index") for bits in ELEMENT_WIDTHS]
_FLOATS = {16: "half", 32: "float", 64: "double"}
_RENAMED = {"vcpop.v": "vcpopv", "vmadc.v.m": "vmadc.carry.in", "vmsbc.v.m": "vmsbc.borrow.in"}
# Those that have no instruction of their own, with one that has the same operands.
_BORROWED = {
    "vmslt.vv": "vmsge vmsgeu vmsgt vmsgtu",
    "vmslt.vx": "vmsge vmsgeu",
    "vmflt.vv": "vmfge vmfgt",
    "vsub.vv": "vrsub",
    "vmand.mm": "vmset vmclr",
}


def pools(chance):
    """A page of each."""

    def element(kind, bits):
        if kind == "index":
            return chance.randrange(chance.choice([4, 40, 256]))
        if kind == "float" and bits > 8:
            return random_float(chance, KINDS[bits])
        return random_integer(chance, bits)

    return b"".join(
        (element(kind, bits) % 2**bits).to_bytes(bits // 8, "little")
        for kind, bits in POOLS
        for _ in range(8 * PAGE // bits)
    )


def _intrinsic_of(row):
    stem, _, form = row.mnemonic.partition(".")
    names = [new for old, new in _RENAMED.items() if re.fullmatch(old, row.mnemonic)]
    names += [row.mnemonic, f"{stem}.w" if form.startswith("w") else stem, stem]
    names += [re.sub(r"(?<=seg\d)ei?\d+|(?<=e)\d+|(?<=ei)\d+", "", stem)]
    return next((each for each in names if f"riscv.{each}" in riscv_vector_rows()), "")


@cache
def intrinsics(xlen):
    """The rows of each, by its name. A constant operand stands for the form with an immediate."""
    table, found = vector_instructions(xlen), {}
    rows = [(_intrinsic_of(row), row) for row in table.values()]
    rows += [(name, table[like]) for like, names in _BORROWED.items() for name in names.split()]
    for name, row in rows:
        has_immediate = row.operand("imm", "uimm") and row.element_group == 1
        if name and not has_immediate and row.walk is not VectorWalk.CONFIGURE:
            for each in (name, f"{name}.mask"):
                if f"riscv.{each}" in riscv_vector_rows():
                    found.setdefault(each, []).append(row)
    return found


class IntrinsicCase:
    """`lines` are its IR, and it stores in the `size` bytes from `place` on."""

    def __init__(self, chance, xlen, data, place, name, row, policy):
        self.chance, self.word, self.data, self.place = chance, f"i{xlen}", data, place
        self.name, self.row, self.policy, self.lines = name, row, policy, []
        self.size = PAGE if row.writes_memory else 512
        self.sew, self.lmul = self._choose_type(xlen)
        self.lanes = 8 * self.lmul // self.sew
        most, group = self.lanes * LENGTHS[0] // 64, row.element_group
        lengths = [-1, 0, 1, most, *[chance.randint(0, most) for _ in range(4)]]
        self.wanted = chance.choice([*lengths, 3 * most + 1] if group == 1 else [-1, 0, group])
        self.has_old, self.mask, self.kept_by = False, None, None
        self._store(self._call())

    def _choose_type(self, xlen):
        row = self.row
        types = [
            (sew, lmul)
            for sew in ELEMENT_WIDTHS
            for lmul in GROUP_EIGHTHS.values()
            if row.takes_width(sew, EXTENSIONS) and sew * row.element_group <= 16 * lmul
            if sew <= 8 * lmul and ("sew" in row.reads or row.operands[0].bits in (0, sew))
            if all(each.eighths(sew, lmul) for each in row.operands)
            if all(row.registers(e, sew, lmul) <= 8 for e in row.operands if e.is_vector)
        ]
        wide = [each for each in types if each[0] > xlen and row.operand("rs1", "rd")]
        return self.chance.choice(wide if wide and self.chance.random() < 0.6 else types)

    # Operands, each as its type and its name.

    def _let(self, type, text):
        self.lines.append(f"%c{self.place}.{len(self.lines)} = {text}")
        return f"{type} %c{self.place}.{len(self.lines) - 1}"

    def _intrinsic(self, type, name, *arguments):
        text = f"call {type} @llvm.riscv.{name}({', '.join(arguments)})"
        return self.lines.append(text) if type == "void" else self._let(type, text)

    def _address(self, offset):
        return self._let("ptr", f"getelementptr i8, ptr %data, i32 {offset}")

    def _pooled(self, kind, bits):
        return POOLS.index((kind, max(bits, 8))) * PAGE + self.chance.randrange(1024, 2048, 8)

    def _element(self, operand):
        bits = operand.width(self.sew)
        return "bfloat" if operand.is_bfloat else _FLOATS[bits] if operand.is_float else f"i{bits}"

    def _lanes(self, operand):
        if operand.layout is OperandLayout.FIRST and self.row.walk is VectorWalk.REDUCE:
            return 64 // operand.width(self.sew)
        is_key = operand.layout is OperandLayout.FIRST and self.row.element_group > 1
        return min(self.lanes, 4) if is_key else self.lanes

    def _type(self, operand):
        if operand.layout is OperandLayout.WORD:
            return self.word
        element = self._element(operand)
        if operand.is_vector and self.row.fields > 1 and not operand.is_index:
            return f'target("riscv.vector.tuple", <vscale x {self.lmul} x i8>, {self.row.fields})'
        return f"<vscale x {self._lanes(operand)} x {element}>" if operand.is_vector else element

    def _load_mask(self):
        offset = self._pooled("integer", 8)
        bits = int.from_bytes(self.data[offset : offset + 32], "little")
        type = f"<vscale x {self.lanes} x i1>"
        return self._intrinsic(type, "vlm", self._address(offset), f"{self.word} -1"), bits

    def _vector(self, operand):
        if operand.layout is OperandLayout.MASK:
            value, self.kept_by = self._load_mask()
            return value
        kind = "index" if operand.is_index else "float" if operand.is_float else "integer"
        whole = self._type(operand)
        type = f"<vscale x {self._lanes(operand)} x {self._element(operand)}>"
        made = f"{whole} poison"
        for field in range(1 if type == whole else self.row.fields):
            address = self._address(self._pooled(kind, operand.width(self.sew)))
            part = self._intrinsic(type, "vle", f"{type} poison", address, f"{self.word} -1")
            if type == whole:
                return part
            made = self._intrinsic(whole, "tuple.insert", made, part, f"i32 {field}")
        return made

    def _number(self, type, value):
        """A constant, or the same where the compiler cannot see it."""
        if self.chance.random() < 0.5:
            return f"{type} {value}"
        zero = self._let(type, f"load {type}, ptr %zero")
        return self._let(type, f"xor {zero}, {value}")

    def _operand(self, operand):
        chance, row = self.chance, self.row
        if operand.is_vector:
            return self._vector(operand)
        if operand.name == "uimm":
            return f"{self.word} {chance.randrange(32)}"
        if operand.name == "rs2":
            reach = 1024 // (self.lanes * LENGTHS[-1] // 64)
            return self._number(self.word, chance.randint(-reach, reach))
        if operand.is_index:
            return self._number(self.word, chance.randrange(chance.choice([4, 40, 300])))
        if operand.layout is OperandLayout.WORD:
            own = self.place + PAGE // 2
            return self._address(own if row.writes_memory else self._pooled("integer", self.sew))
        is_amount = row.words & {"WIDTH", "rotl", "rotr"}
        type, way = self.word if is_amount else self._element(operand), chance.random()
        if not operand.is_float and way < 0.5:
            edge = 2 ** (int(type[1:]) - 1)
            edges = [0, 1, -1, 15, 16, 17, -15, -16, -17, 33, -edge, edge - 1]
            return f"{type} {chance.choice(edges + [2**31, -(2**31)] * (type == 'i64'))}"
        loaded = "i32" if type == "i64" and way < 0.7 else type
        offset = self._pooled("float" if operand.is_float else "integer", self.sew)
        value = self._let(loaded, f"load {loaded}, {self._address(offset)}")
        extend = chance.choice(["sext", "zext"])
        return value if loaded == type else self._let(type, f"{extend} {value} to {type}")

    def _call(self):
        row, chance, roles = self.row, self.chance, parameter_roles(f"riscv.{self.name}")
        sources, arguments = [each for each in row.operands if each is not row.result], []
        for role in roles:
            if role == "old":
                is_read = row.result in row.sources or row.walk is VectorWalk.SLIDE_UP
                self.has_old = (
                    is_read or self.policy < 3 or ("policy" in roles and chance.random() < 0.5)
                )
                poison = f"{self._type(row.result)} poison"
                arguments.append(self._vector(row.result) if self.has_old else poison)
            elif role == "source":
                arguments.append(self._operand(sources.pop(0)))
            elif role == "mask":
                value, bits = self._load_mask()
                self.mask = bits if self.name.endswith(".mask") else None
                arguments.append(value)
            elif role == "length":
                arguments.append(self._number(self.word, self.wanted))
            else:
                rounding = chance.choice([0, 1, 2, 3] + [4, 7, 7] * ("frm" in row.reads))
                numbers = {"policy": self.policy, "width": self.sew.bit_length() - 1}
                arguments.append(f"{self.word} {numbers.get(role, rounding)}")
        if "policy" not in roles:
            self.policy = 0 if self.has_old else 3
        type = "void" if row.result is None else self._type(row.result)
        if row.walk is not VectorWalk.FIRST_FAULT:
            made = self._intrinsic(type, self.name, *arguments)
            if self.name == "vsm3me":  # If vs2 dies here, LLVM lets vd overlap it, as it may not.
                made = self._intrinsic(type, "vxor", made, made, arguments[1], f"{self.word} -1")
            return made
        both = self._intrinsic(f"{{{type}, {self.word}}}", self.name, *arguments)
        length = self._let(self.word, f"extractvalue {both}, 1")
        self.lines.append(f"store {length}, {self._address(self.place + 256)}")
        return self._let(type, f"extractvalue {both}, 0")

    def _store(self, value):
        result, fields, every = self.row.result, self.row.fields, f"{self.word} -1"
        if result is not None and not result.is_vector:
            self.lines.append(f"store {value}, {self._address(self.place)}")
        for field in range(fields if result is not None and result.is_vector else 0):
            type = f"<vscale x {self.lanes} x {self._element(result)}>"
            index = f"i32 {field}"
            part = self._intrinsic(type, "tuple.extract", value, index) if fields > 1 else value
            name = "vsm" if result.layout is OperandLayout.MASK else "vse"
            self._intrinsic("void", name, part, self._address(self._field_place(field)), every)

    def _field_place(self, field):
        return self.place + field * max(self.lmul // 8, 1) * LENGTHS[-1] // 8

    def free_bits(self, length):
        """Those of its place that the policy leaves open, with registers of that length."""
        row, result = self.row, self.row.result
        if result is None or not result.is_vector:
            return 0
        most, wanted = self.lanes * length // 64, self.wanted % 2**32
        vl = min(wanted, most) if not most < wanted < 2 * most else (wanted + 1) // 2
        if row.walk is VectorWalk.COMPRESS:
            vl = (self.kept_by % 2**vl).bit_count()
        is_first = result.layout is OperandLayout.FIRST and row.element_group == 1
        bits, free = result.width(self.sew), 0
        for at in range(max(self._lanes(result) * length // 64, 8 // bits)):
            if at >= (min(vl, 1) if is_first else vl):
                is_free = self.policy & 1 or bits == 1
            else:
                is_off = self.mask is not None and not is_first and not self.mask >> at & 1
                is_free = self.policy & 2 and is_off
            free |= (2**bits - 1 if is_free else 0) << at * bits
        return sum(free << 8 * (self._field_place(n) - self.place) for n in range(row.fields))
