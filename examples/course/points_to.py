"""9. Andersen's points-to analysis, across files: `python points_to.py FILE...`.

It prints what each indirect call may reach. An object is a global, an alloca, or the result of a
function that no file defines. Fields are not told apart. Nothing is linked: a name that other files
can see simply stands for its definition, wherever that is.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable

from imugi import (
    Constant,
    Function,
    Global,
    GlobalAlias,
    Instruction,
    Module,
    Op,
    Value,
    read,
)


class PointsTo:
    def __init__(self, modules: list[Module]) -> None:
        symbols: list[Global] = [s for m in modules for s in (*m.functions, *m.variables)]
        self.defined = {s.name: s for s in symbols if not (s.is_declaration or s.is_local)}
        self.targets: defaultdict[Hashable, set[Value]] = defaultdict(set)
        self.changed = True
        for variable in [each for module in modules for each in module.variables]:
            if variable.initializer is not None:
                self.add(("in", self.resolve(variable)), self.of(variable.initializer))
        self.code = [each for m in modules for f in m.definitions for each in f.instructions]
        while self.changed:
            self.changed = False
            for each in self.code:
                self.visit(each)

    def resolve(self, symbol: Global) -> Global:
        return symbol if symbol.is_local else self.defined.setdefault(symbol.name, symbol)

    def of(self, value: Value) -> set[Value]:
        if isinstance(value, GlobalAlias):
            return self.of(value.target)
        if isinstance(value, Global):
            return {self.resolve(value)}
        if isinstance(value, Constant):
            return {target for part in value.operands for target in self.of(part)}
        return set(self.targets[value])

    def held_by(self, pointer: Value) -> set[Value]:
        return {target for each in self.of(pointer) for target in self.targets["in", each]}

    def add(self, node: Hashable, targets: set[Value]) -> None:
        self.changed |= not targets <= self.targets[node]
        self.targets[node] |= targets

    def write(self, pointer: Value, targets: set[Value]) -> None:
        for each in self.of(pointer):
            self.add(("in", each), targets)

    def visit(self, each: Instruction) -> None:
        if each.opcode == Op.ALLOCA:
            self.add(each, {each})
        elif each.opcode == Op.LOAD:
            self.add(each, self.held_by(each.pointer))
        elif each.opcode == Op.STORE:
            self.write(each.pointer, self.of(each.stored_value))
        elif each.opcode == Op.RET and each.returned_value is not None:
            self.add(("result", each.function), self.of(each.returned_value))
        elif each.intrinsic in ("memcpy", "memmove"):
            self.write(each.arguments[0], self.held_by(each.arguments[1]))
        elif each.is_call and not each.intrinsic:
            for callee in self.callees(each):
                for parameter, argument in zip(callee.arguments, each.arguments):
                    self.add(parameter, self.of(argument))
                is_fresh = callee.is_declaration and each.type.is_pointer
                self.add(each, {each} if is_fresh else set(self.targets["result", callee]))
        elif each.opcode == Op.GETELEMENTPTR:
            self.add(each, self.of(each.pointer))
        elif each.is_cast or each.opcode in (Op.PHI, Op.SELECT, Op.INSERTVALUE, Op.EXTRACTVALUE):
            self.add(each, {target for operand in each.operands for target in self.of(operand)})

    def callees(self, call: Instruction) -> list[Function]:
        return [each for each in self.of(call.callee) if isinstance(each, Function)]


def main(paths: list[str]) -> None:
    analysis = PointsTo([read(path) for path in paths])
    for call in analysis.code:
        if call.is_indirect_call:
            names = sorted(each.name for each in analysis.callees(call))
            print(f"{call.location or call.function.name} may call: {', '.join(names)}")


if __name__ == "__main__":
    main(sys.argv[1:])
