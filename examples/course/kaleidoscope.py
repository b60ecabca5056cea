"""10. A front end for a small language of doubles: `python kaleidoscope.py FILE`.

    extern sin(x)
    def fib(n) if n < 2 then n else fib(n - 1) + fib(n - 2)
    for i = 1, i < 5 in show(fib(i));

It builds IR as it parses, optimises it, and prints the value of each expression at the top level.
"""

import math
import re
import sys
from pathlib import Path

from imugi import (
    DOUBLE,
    Builder,
    Function,
    Module,
    Op,
    Pred,
    Value,
    const_float,
    function_type,
    jit,
    run_passes,
)

PRECEDENCE = {"<": 1, "+": 2, "-": 2, "*": 3, "/": 3}
ARITHMETIC = {"+": Op.FADD, "-": Op.FSUB, "*": Op.FMUL, "/": Op.FDIV}
ZERO, ONE = const_float(DOUBLE, 0), const_float(DOUBLE, 1)


class Compiler:
    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(re.findall(r"[\w.]+|\S", re.sub("#.*", "", text)))]
        self.module = Module("riscv64-unknown-linux-gnu")
        self.top_level: list[str] = []
        while self.tokens[-1]:
            if self.accept("extern"):
                self.prototype()
            elif self.accept("def"):
                self.define(self.prototype())
            elif not self.accept(";"):
                name = f"expression.{len(self.top_level)}"
                self.define(self.module.declare_function(name, function_type(DOUBLE, [])))
                self.top_level.append(name)

    def take(self) -> str:
        if not self.tokens[-1]:
            sys.exit("error: the program ends too soon")
        return self.tokens.pop()

    def accept(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            sys.exit(f"error: expected '{token}', found '{self.tokens[-1]}'")

    def prototype(self) -> Function:
        name, parameters = self.take(), []
        self.expect("(")
        while not self.accept(")"):
            parameters.append(self.take())
        type = function_type(DOUBLE, [DOUBLE] * len(parameters))
        function = self.module.declare_function(name, type)
        for argument, parameter in zip(function.arguments, parameters):
            argument.name = parameter
        return function

    def define(self, function: Function) -> None:
        self.function = function
        self.scope: dict[str, Value] = {each.name: each for each in function.arguments}
        self.build = Builder(function.add_block("entry"))
        self.build.ret(self.expression())

    def expression(self, least: int = 1) -> Value:
        left = self.primary()
        while PRECEDENCE.get(self.tokens[-1], 0) >= least:
            operator = self.take()
            right = self.expression(PRECEDENCE[operator] + 1)
            if operator == "<":
                left = self.build.cast(Op.UITOFP, self.build.compare(Pred.OLT, left, right), DOUBLE)
            else:
                left = self.build.binary(ARITHMETIC[operator], left, right)
        return left

    def primary(self) -> Value:
        token = self.take()
        if token == "(":
            value = self.expression()
            self.expect(")")
            return value
        if token in ("if", "for"):
            return self.choice() if token == "if" else self.loop()
        if token[0].isdigit():
            return const_float(DOUBLE, float(token))
        if not self.accept("("):
            return self.scope.get(token) or sys.exit(f"error: unknown variable '{token}'")
        callee = self.module.get_function(token) or sys.exit(f"error: unknown function '{token}'")
        arguments = []
        while not self.accept(")"):
            arguments.append(self.expression())
            self.accept(",")
        return self.build.call(callee, arguments)

    def truth(self) -> Value:
        return self.build.compare(Pred.ONE, self.expression(), ZERO)

    def choice(self) -> Value:
        then, other, join = [self.function.add_block(name) for name in ("then", "else", "join")]
        self.build.branch(self.truth(), then, other)
        result = Builder(join).phi(DOUBLE)
        for keyword, block in (("then", then), ("else", other)):
            self.expect(keyword)
            self.build.move_to(block)
            result.add_incoming(self.expression(), self.build.block)  # It may end in another block.
            self.build.jump(join)
        self.build.move_to(join)
        return result

    def loop(self) -> Value:
        name, outer = self.take(), dict(self.scope)
        test, body, done = [self.function.add_block(each) for each in ("test", "body", "done")]
        counter = Builder(test).phi(DOUBLE, name=name)
        self.expect("=")
        counter.add_incoming(self.expression(), self.build.block)
        self.build.jump(test)
        self.scope[name] = counter
        self.expect(",")
        self.build.move_to(test)
        self.build.branch(self.truth(), body, done)
        self.expect("in")
        self.build.move_to(body)
        self.expression()
        counter.add_incoming(self.build.binary(Op.FADD, counter, ONE), self.build.block)
        self.build.jump(test)
        self.build.move_to(done)
        self.scope = outer
        return ZERO


def main(path: str) -> None:
    compiler = Compiler(Path(path).read_text(encoding="utf-8"))
    run_passes(compiler.module, "default<O2>")
    program = jit(compiler.module, {"show": print, "sin": math.sin, "cos": math.cos})
    for name in compiler.top_level:
        print("=", program[name]())


if __name__ == "__main__":
    main(sys.argv[1])
