"""Random loops in C that a vectoriser should mostly take, with no undefined behaviour.

An expression is its text and the bits that it may need. One that could overflow is made unsigned.
"""

import random

INTEGERS = {"i8": 8, "u8": 9, "i16": 16, "u16": 17, "i32": 32, "u32": 64, "i64": 64, "u64": 64}
PRELUDE = """
typedef signed char i8; typedef unsigned char u8; typedef short i16; typedef unsigned short u16;
typedef int i32; typedef unsigned u32; typedef long long i64; typedef unsigned long long u64;
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
"""
CONSTANTS = [1, 2, 3, 7, 8, 15, 100, 127, 128, 255, 256, 1000, 32767, 65535, -1, -5, -128]
EXTRAS = "record count floats best last delay pack walk flag switch leave leave inner inner".split()
CLAMPS = [(0, 255), (-128, 127), (-32768, 32767), (0, 65535), (-3, 90)]


class Kernel:
    """`n` is below 200, `m` below 6, and `s` between -3 and 3."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        pick = self.pick
        usual = pick(*INTEGERS, "i8", "u8", "u8", "i16")
        self.types = {name: pick(usual, usual, pick(*INTEGERS)) for name in "pqr"}
        self.scale = pick(1, 1, 1, 1, 1, 2, 3, 4)
        self.variables = {}
        self.readable = []
        self.pointers = []
        self.is_nested = False
        self.body = self.loop()

    def pick(self, *choices):
        return self.chance.choice(choices)

    def odds(self, share):
        return self.chance.random() < share

    def element(self, is_written=False):
        near = self.pick(0, 0, 0, 0, 1, -1, 2, -2, 3, 5, -9)
        index = f"{self.scale} * i + {near}" if self.odds(0.7) else f"i + {near}"
        if self.is_nested:
            index = self.pick(index, "i + j", "j * 200 + (int)i", "(int)i * m + j", "j * n + i")
        elif self.has_edges and self.odds(0.3):
            moved = f"(i + {self.pick(0, 1, -1, 2, -2, 3)})"
            index = self.pick(
                f"{moved} % n",
                f"({moved} + n) % n",
                f"MIN(MAX({moved}, 0), n - 1)",
                f"{self.edge()} ? n - 1 : {moved}",
            )
        elif self.odds(0.12):
            index = self.pick(
                "n - i", "(int)i * s", "i + m", "(u8)r[i]", "m", "i >> 1", "(u8)(i - m)"
            )
        name = self.pick("p", "p", "p", "q") if is_written else self.pick("p", "q", "q", "r", "r")
        return f"{name}[(long)(int)({index})]" if self.is_unsigned else f"{name}[{index}]"

    def edge(self):
        """A condition that changes near the first or the last trip."""
        moved = f"{self.pick('', '', '(unsigned)')}(i + {self.pick(0, 0, 1, -1, -2)})"
        bound = self.pick(0, 1, 2, "m", "m + 1", "n", "n - 1", "n - 2")
        return f"({moved} {self.pick(*'< <= > >= == !='.split())} {bound})"

    def leaf(self):
        if self.readable and self.odds(0.3):
            name = self.pick(*self.readable)
            return name, INTEGERS[self.variables[name]]
        if self.odds(0.2):
            return self.pick(("(int)i", 9), ("n", 9), ("s", 3), (f"({self.pick(*CONSTANTS)})", 17))
        text = self.element()
        return text, INTEGERS[self.types[text[0]]]

    def expression(self, depth):
        if depth == 0 or self.odds(0.15):
            return self.leaf()
        (a, x), (b, y) = self.expression(depth - 1), self.expression(depth - 1)
        constant, shift = self.pick(*CONSTANTS), self.pick(1, 1, 2, 4, 7, 8, 15)
        low, high = self.pick(*CLAMPS)
        type = self.pick(*INTEGERS)
        both = max(x, y)
        checked = f"__builtin_{self.pick('add', 'sub')}_overflow"

        def safe(operator, right, bits):
            left = a if bits <= 32 else f"({self.pick('u32', 'u64') if both < 64 else 'u64'}){a}"
            return f"{left} {operator} {right}", bits if bits <= 32 else 64

        text, bits = self.pick(
            *[safe(each, b, both + 1) for each in "++--"],
            safe("*", b, x + y),
            safe("*", f"({constant})", x + 17),
            safe("*", 1 << shift, x + shift),
            *[(f"{a} {each} {b}", both) for each in "&|^"],
            (f"{a} & {constant}", max(x, 17)),
            (f"{a} >> {shift}", x),
            (f"{a} >> ({b} & 15)", x),
            (f"(u32){a} >> {shift}", 64),
            (f"({type}){a}", INTEGERS[type]),
            (f"{a} {self.pick('/', '%')} {self.pick(2, 3, 8, 255, -4)}", x + 1),
            (f"({b} & 7) ? {a} {self.pick('/', '%')} ({b} & 7) : 3", both),
            (f"{self.pick('MIN', 'MAX')}({a}, {b})", both),
            (f"MIN(MAX({a}, {low}), {high})", max(x, 17)),
            (f"{a} < {low} ? {low} : {a} > {high} ? {high} : {a}", max(x, 17)),
            (f"{self.condition(0)} ? {a} : {b}", both),
            (f"{a} < {b}", 2),
            (f"({a} > {b}) - ({a} < {b})", 2),
            (f"{a} < 0 ? 0 : MIN({a} >> {shift}, 255)", max(x, 9)),
            (
                f"({{ {type} t; {checked}(({type}){a}, ({type}){b}, &t) ? -1 : t; }})",
                INTEGERS[type],
            ),
            (f"{a} > {b} ? {a} - {b} : {b} - {a}", both + 2) if both < 30 else (a, x),
            (f"({a} + {b} + {self.pick(0, 1)}) >> 1", both + 2) if both < 30 else (a, x),
            (f"(int)(({self.pick('float', 'double')})(i16){a} * 0.75f + (u8){b})", 18),
            (f"(u8){a} * (u8)q[i] + (u8){b} * (255 - (u8)q[i])", 18),
        )
        return f"({text})", bits if bits <= 32 else 64

    def value(self, most=2):
        return self.expression(self.pick(*range(most + 1)))[0]

    def condition(self, depth=1):
        if depth and self.odds(0.25):
            return f"({self.condition(0)} {self.pick('&&', '||', '&')} {self.condition(0)})"
        if self.has_edges and self.odds(0.5):
            return self.edge()
        left = self.expression(depth)[0]
        right = self.pick(self.leaf()[0], self.pick(*CONSTANTS), 0)
        return self.pick(
            f"({left} {self.pick(*'< <= > >= == !='.split())} {right})", f"({left} & 2)"
        )

    def variable(self, *types):
        name = f"v{len(self.variables)}"
        self.variables[name] = self.pick(*types or INTEGERS)
        return name

    def statement(self, depth=0):
        kind = self.pick(*["store"] * 5, "sum", "sum", "extreme", "if", "if", *self.extras)
        if kind in ("if", "switch") and depth > 1:
            kind = "store"
        return getattr(self, f"_{kind}")(depth + 1)

    def _store(self, depth):
        return f"{self.element(True)} {self.pick('=', '=', '=', '^=')} {self.value(3)};"

    def _record(self, depth):
        fields = self.chance.sample(range(self.scale), self.scale)
        return " ".join(f"p[{self.scale} * i + {each}] = {self.value(1)};" for each in fields)

    def _sum(self, depth):
        name = self.variable("u8", "u16", "u32", "u64")
        operator = self.pick("+=", "+=", "+=", "-=", "|=", "^=", "&=", "*=")
        steps = [f"{name} {operator} (u64){self.value()};" for _ in range(self.pick(1, 1, 2))]
        return self.pick("", f"if {self.condition()} ").join(["", *steps])

    def _count(self, depth):
        return f"if {self.condition()} {self.variable('u32', 'u64')} += {self.pick(1, 1, 3, 's')};"

    def _extreme(self, depth):
        name = self.variable()
        return f"{name} = {self.pick('MIN', 'MAX')}({name}, {self.value(1)});"

    def _floats(self, depth):
        # A pragma may change the order, so the sums are exact unless there is none.
        name = self.variable("float", "double")
        return f"{name} += (i8){self.value(1)} * {'0.5f' if self.pragma else '0.37f'};"

    def _best(self, depth):
        key, other = self.variable(*INTEGERS, "float"), self.variable()
        value = f"({self.variables[key]})(i16){self.value(1)}"
        test = f"{value} {self.pick('<', '<=', '>', '>=')} {key}"
        return f"if ({test}) {key} = {value}, {other} = {self.pick('i', 'i', self.value(1))};"

    def _last(self, depth):
        value = self.pick("i", "i", "1", "m", self.value(1))
        return self.pick("", *[f"if {self.condition()} "] * 3) + f"{self.variable()} = {value};"

    def _delay(self, depth):
        name = self.variable()
        self.readable.append(name)
        value = self.pick(self.element(), self.condition(0), f"(u8){self.element()}")
        return f"{self._store(depth)} {self._count(depth)} {name} = {value};"

    def _pack(self, depth):
        name = self.variable("i32", "u64")
        return f"if {self.condition()} p[{name}++] = {self.value(1)};"

    def _flag(self, depth):
        condition = self.pick("", f"if {self.condition()} ")
        place = f"{self.pick(*'pq')}[{self.pick(0, 'm', -30)}]"
        return f"{condition}{place} {self.pick('= m', '^= i')};"

    def _walk(self, depth):
        """A pointer that moves only on some trips."""
        name = f"w{len(self.pointers)}"
        self.pointers.append(name)
        return f"if {self.condition()} *{name}++ = {self.value(1)};"

    def _if(self, depth):
        otherwise = f" else {{ {self.statement(depth)} }}" if self.odds(0.5) else ""
        return f"if {self.condition()} {{ {self.statement(depth)} }}{otherwise}"

    def _switch(self, depth):
        arms = [self.statement(depth) + self.pick(" break;", " break;", "") for _ in range(3)]
        cases = f"case 1: case 4: {arms[0]} case 2: {arms[1]} default: {arms[2]}"
        return f"switch ({self.leaf()[0]} & 7) {{ {cases} }}"

    def _leave(self, depth):
        element = f"{self.pick(*'pqr')}[i + {self.pick(0, 1)}]"
        test = f"({element} & {self.pick(15, 63, 127)}) == {self.pick(0, 's', 'm')}"
        return f"if ({test}) {self.pick('break', 'break', 'return i')};"

    def _inner(self, depth):
        if depth > 1:
            return self._store(depth)
        name = self.variable("u32", "u16", "u64")
        self.is_nested = True
        step = f"{name} = {name} * {self.pick('1u', '1u', '3u')} + (u64){self.value(1)};"
        place = self.element(True)
        store = f"{place} = {self.value(1)};" if self.odds(0.4) else ""
        self.is_nested = False
        loop = f"for (int j = 0; j < m; j++) {{ {step} {store} }}"
        if store and self.odds(0.5):  # A second inner loop goes further over the same places.
            loop += f" for (int j = 0; j < m + 1; j++) {name} += (u64){place};"
        if self.odds(0.2):
            loop = f"for (int k = -s; k < 2; k++) {{ {loop} {name} ^= k; }}"
        return f"{name} = {self.pick(0, self.value(0))}; {loop} {self.element(True)} = {name};"

    def loop(self):
        pick = self.pick
        self.extras = [pick(*EXTRAS)] * pick(0, 3, 8) + [pick(*EXTRAS)] * pick(0, 2)
        counter = pick("int", "int", "int", "long", "unsigned")
        self.is_unsigned = counter == "unsigned"
        self.pragma = pick("", "", "vectorize(enable)", "vectorize(enable)", "vectorize_width(4)")
        bound = pick("n", "n", "n", "n", "n & 15", 8, 37, 150)
        head = pick(
            *[f"{counter} i = 0; i < ({bound}); i++"] * 5,
            f"{counter} i = m; i < ({bound}); i += {pick(1, 1, 2)}",
            f"{counter} i = {bound}; i > 0; i--",
            pick(
                f"{counter} i = m; i <= ({bound}); i += {pick(1, 2, 3)}",
                f"{counter} i = 0; i < ({bound}); i += (s & 1) + 1",
                f"{counter} i = 1; i <= ({bound}); i += m + 1",
                f"{counter} i = 0; i < ({bound}) && (r[i] & 63); i++",
                f"{counter} i = 0; (r[i] & 31) && i != ({bound}); i++",
                f"{counter} i = m; i < m + 40 && i < ({bound}); i++",
                f"u8 i = 0; i < ({bound}); i++",
            ),
        )
        self.has_edges = bound == "n" and "<=" not in head and self.odds(0.3)
        statements = [self.statement() for _ in range(pick(1, 1, 1, 2, 2, 3))]
        pragma = f'_Pragma("clang loop {self.pragma}")\n  ' if self.pragma else ""
        return f"{pragma}for ({head}) {{\n    " + "\n    ".join(statements) + "\n  }"

    def function(self, name):
        pointers = ", ".join(f"{type} *{each}" for each, type in self.types.items())
        starts = "".join(f"{type} {each} = m; " for each, type in self.variables.items())
        result = "".join(f" * 31 + (u64)(i64){each})" for each in self.variables)
        starts += "".join(f"{self.types['p']} *{each} = p; " for each in self.pointers)
        result += "".join(f" + ({each} - p)" for each in self.pointers)
        return (
            f"u64 {name}({pointers}, int n, int m, int s) {{\n  {starts}\n  {self.body}\n"
            f"  return {'(' * len(self.variables)}0{result};\n}}\n"
        )


def sources(kernels):
    """The kernels as they are tested, and again with a table of both."""
    tested = "".join(each.function(f"tested{at}") for at, each in enumerate(kernels))
    plain = "".join(each.function(f"plain{at}") for at, each in enumerate(kernels))
    names = "".join(f"u64 tested{at}();" for at in range(len(kernels)))
    sizes = [[int(type[1:]) // 8 for type in each.types.values()] for each in kernels]
    rows = [f"{{plain{at}, tested{at}, {p}, {q}, {r}}}, " for at, (p, q, r) in enumerate(sizes)]
    table = f"struct {{ void *plain, *tested; int p, q, r; }} kernels[] = {{{''.join(rows)}{{0}}}};"
    return PRELUDE + tested, PRELUDE + plain + names + table
