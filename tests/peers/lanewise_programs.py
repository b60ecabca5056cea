"""Random lane-wise programs, each written twice: on vectors, and for one lane on scalars.

Both read the pools of `lanewise_driver.c`, and neither has poison in a lane that is stored. A line
is a template, in which `«i32»` is the vector or the scalar, and `‹i32 7›` a constant. Half of the
vector programs are spread over loops and branches, which change nothing that is stored.
"""

import random
import re
import struct

INTEGERS = ["i8", "i16", "i32", "i64"]
FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
ODD = {"i7": "i8", "i24": "i32", "i1": "i8"}
ROW = 1024  # Lanes in each of the three rows of a pool.
PLAIN = "add add add sub sub mul mul and or xor".split()
CALLED = "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split()
TESTS = "eq ne slt sle sgt sge ult ule ugt uge".split()
FLOAT_TESTS = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
ROUNDINGS = "floor ceil trunc round roundeven rint nearbyint".split()
WITH_LENGTH = {
    *PLAIN, *CALLED, *"shl lshr ashr udiv sdiv urem srem fadd fsub fmul fdiv sqrt fabs fma".split(),
    *"ctpop bswap bitreverse fshl fshr floor ceil round minimum maxnum copysign".split(),
    *"trunc zext sext fpext fptrunc sitofp uitofp".split(),
}  # fmt: skip


def bits(type):
    return FLOATS.get(type) or int(type[1:])


class Program:
    def __init__(self, seed, floats, integers):
        self.random = random.Random(seed)
        self.floats, self.integers = floats, integers
        self.scalable = self.random.random() < 0.6
        counts = [1, 2, 2, 4, 4, 4, 8, 8, 16, 32, 3] if self.scalable else [2, 4, 8, 16, 3, 24, 40]
        self.count = self.random.choice(counts)
        self.is_predicated = self.random.random() < 0.4
        self.vector, self.scalar, self.known = [], [], {}
        self.active = self.load("i1") if self.random.random() < 0.5 else "‹i1 true›"
        self.result = self.random.choice(integers * 3 + floats * 2 + list(ODD))
        self.finish(self.value(self.result, self.random.randint(1, 3)))
        if self.choose(0, 1):
            self.vector = [each for pair in enumerate(self.vector) for each in self.spread(*pair)]

    def spread(self, at, line):
        """The line in a loop, or after a twin that is shorter or that never runs."""
        way = self.random.randrange(6)
        if way == 0 and not line.startswith("store"):
            return [
                f"br label %pre{at}\npre{at}: br label %loop{at}",
                f"loop{at}: %trip{at} = phi i32 [0, %pre{at}], [%more{at}, %loop{at}]",
                line,
                f"%more{at} = add i32 %trip{at}, 7\n%again{at} = icmp ult i32 %more{at}, %n",
                f"br i1 %again{at}, label %loop{at}, label %on{at}\non{at}:",
            ]
        found = re.fullmatch(
            r"%v\d+ = (?!select|insert|shuffle)(\w+ («\w+»).*?(?: to («\w+»))?)", line
        )
        if way > 2 or not found:
            return [line]
        twin = f"%twin{at} = {found[1].replace('%n', '0')}"
        use = f"call void (...) @llvm.fake.use({found[3] or found[2]} %twin{at})"
        if way == 1:
            return [twin, use, line]
        fork = f"%never{at} = icmp slt i32 %n, 0\nbr i1 %never{at}, label %side{at}, label %on{at}"
        return [fork, f"side{at}:", twin, use, f"br label %on{at}\non{at}:", line]

    def choose(self, *options):
        return self.random.choice(options)

    def line(self, text, scalar=None):
        name = f"%v{len(self.vector)}"
        self.vector.append(f"{name} = {text}")
        self.scalar.append(f"{name} = {scalar or text}")
        return name

    def apply(self, op, result, *typed, text=None):
        """Each of `typed` is a type and a value."""
        arguments = ", ".join(f"«{type}» {value}" for type, value in typed)
        plain = text or f"call «{result}» @llvm.{op}({arguments})"
        is_rounding = op == "trunc" and result in FLOATS
        if self.is_predicated and op in WITH_LENGTH and not is_rounding:
            rest = f"«i1» {self.active}, i32 %n"
            return self.line(f"call «{result}» @llvm.vp.{op}({arguments}, {rest})", plain)
        return self.line(plain)

    def call(self, op, type, *values):
        return self.apply(op, type, *[(type, each) for each in values])

    def binary(self, op, type, a, b):
        return self.apply(op, type, (type, a), (type, b), text=f"{op} «{type}» {a}, {b}")

    def cast(self, op, old, a, new):
        return self.apply(op, new, (old, a), text=f"{op} «{old}» {a} to «{new}»")

    def select(self, condition, type, a, b):
        return self.line(f"select «i1» {condition}, «{type}» {a}, «{type}» {b}")

    def load(self, type):
        if type in ODD:
            return self.line(f"trunc «{ODD[type]}» {self.load(ODD[type])} to «{type}»")
        start = f"getelementptr {type}, ptr @{type}s, i32 {ROW * self.random.randrange(3)}"
        base = self.line(start)
        at = self.line(
            f"getelementptr i8, ptr {base}, i32 0", f"getelementptr {type}, ptr {base}, i32 %i"
        )
        return self.line(f"load «{type}», ptr {at}, align {bits(type) // 8}")

    def number(self, type, value):
        return (
            f"‹{type} {(value + 2 ** (bits(type) - 1)) % 2 ** bits(type) - 2 ** (bits(type) - 1)}›"
        )

    def real(self, type, value):
        return f"‹{type} 0x{struct.pack('>d', value).hex()}›"

    def uniform(self, type):
        if type in FLOATS and self.choose(0, 1):
            return self.real(type, self.choose(0.0, -0.0, 1.0, -2.5, 0.375, 96.0))
        if type in ODD or (type not in FLOATS and self.choose(0, 1, 1)):
            power = 2 ** self.random.randrange(bits(type))
            small, large = self.random.randint(-17, 17), self.random.getrandbits(64)
            return self.number(type, self.choose(small, small, power, power - 1, -power, large))
        own = self.choose(type, *[e for e in self.narrower(type) if e not in ODD])
        at = self.line(f"getelementptr {own}, ptr @{own}s, i32 {self.random.randrange(ROW)}")
        one = self.line(f"load {own}, ptr {at}")
        if own != type:
            op = "fpext" if type in FLOATS else self.choose("sext", "zext")
            one = self.line(f"{op} {own} {one} to {type}")
        same = f"bitcast {type} {one} to {type}"
        first = self.line(f"insertelement «{type}» poison, {type} {one}, i32 0", same)
        return self.line(
            f"shufflevector «{type}» {first}, «{type}» poison, «i32» zeroinitializer", same
        )

    def kin(self, type):
        return self.floats if type in FLOATS else [*self.integers * 3, *ODD]

    def narrower(self, type):
        return [each for each in self.kin(type) if bits(each) < bits(type)]

    def wider(self, type):
        found = [each for each in self.kin(type) if bits(each) > bits(type)]
        return [each for each in found if (type, each) != ("bfloat", "double")]

    def value(self, type, depth):
        chance = self.random.random()
        if chance < 0.15 and type in self.known:
            return self.random.choice(self.known[type])
        if depth > 0:
            kind = self.float if type in FLOATS else self.mask if type == "i1" else self.integer
            made = kind(type, depth - 1)
        elif chance < 0.35:
            return self.uniform(type)
        elif chance < 0.7 and self.narrower(type):
            made = self.extension(type, 0)
        else:
            made = self.load(type)
        self.known.setdefault(type, []).append(made)
        return made

    def extension(self, type, depth):
        old = self.random.choice(self.narrower(type))
        op = "fpext" if type in FLOATS else self.choose("sext", "zext")
        return self.cast(op, old, self.value(old, depth), type)

    def pair(self, type, depth):
        both = [self.value(type, depth), self.value(type, self.random.randint(0, depth))]
        self.random.shuffle(both)
        return both

    def conditional(self, type, depth, operations):
        condition, (a, b) = self.value("i1", depth), self.pair(type, depth)
        way = self.random.randrange(3)
        if way == 1:
            b = self.binary(self.random.choice(operations), type, a, b)
        elif way == 2 and type not in FLOATS:
            b = self.select(condition, type, *self.choose([b, f"‹{type} 0›"], [f"‹{type} 0›", b]))
            return self.binary(self.random.choice(operations), type, a, b)
        return self.select(condition, type, *self.choose([a, b], [b, a]))

    def mask(self, type, depth):
        way = self.random.randrange(8)
        other = self.random.choice([*self.integers, *ODD])
        if way < 3:
            a, b = self.pair(other, depth)
            return self.line(f"icmp {self.random.choice(TESTS)} «{other}» {a}, {b}")
        if way == 3:
            a, b = self.pair(other, depth)
            name = self.choose("s", "u") + self.choose("add", "sub", "mul")
            both = f"{{«{other}», «i1»}}"
            made = self.line(
                f"call {both} @llvm.{name}.with.overflow(«{other}» {a}, «{other}» {b})"
            )
            return self.line(f"extractvalue {both} {made}, 1")
        if way < 6 and self.floats:
            other = self.random.choice(self.floats)
            if self.choose(0, 0, 1):
                classes = self.random.getrandbits(10) & self.random.getrandbits(10)
                return self.line(
                    f"call «i1» @llvm.is.fpclass(«{other}» {self.load(other)}, i32 {classes})"
                )
            a, b = self.pair(other, depth)
            return self.line(f"fcmp {self.random.choice(FLOAT_TESTS)} «{other}» {a}, {b}")
        if way == 6:
            return self.conditional(type, depth, PLAIN)
        a, b = self.pair(type, depth)
        if self.choose(0, 0, 1):
            return self.call(self.random.choice(CALLED), type, a, b)
        a = self.binary("xor", type, a, self.choose("‹i1 true›", "‹i1 false›"))
        return self.binary(self.random.choice(PLAIN), type, a, b)

    def integer(self, type, depth):
        way = self.random.randrange(18)
        width = bits(type)
        if way == 0 and self.narrower(type):
            return self.extension(type, depth)
        if way in (1, 2, 3) and self.wider(type):
            return self.narrowing(type, depth)
        if way == 4 and self.floats:
            return self.from_float(type, depth)
        if way == 5:
            return self.conditional(type, depth, PLAIN)
        if way == 6:
            op = self.choose("abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap")
            a = self.value(type, depth)
            if op in ("abs", "ctlz", "cttz"):
                return self.line(f"call «{type}» @llvm.{op}(«{type}» {a}, i1 false)")
            return self.call("ctpop" if op == "bswap" and width % 16 else op, type, a)
        a, b = self.pair(type, depth)
        if way in (7, 8):
            amount = self.binary("and", type, b, f"‹{type} {2 ** (width.bit_length() - 1) - 1}›")
            amount = self.choose(amount, f"‹{type} {self.random.randrange(width)}›")
            op = self.choose("shl", "lshr", "ashr", "shl", "lshr", "ashr", "sshl.sat", "ushl.sat")
            return self.call(op, type, a, amount) if "." in op else self.binary(op, type, a, amount)
        if way == 9:
            odd = self.binary(
                "or", type, self.binary("and", type, b, f"‹{type} -7›"), f"‹{type} 2›"
            )
            size = self.choose(2, 3, 6, 7, 10, 14, 16, 49, self.random.randint(2, 2 ** (width - 1)))
            divisor = self.choose(odd, self.number(type, size), self.number(type, -size))
            return self.binary(self.choose("udiv", "sdiv", "urem", "srem"), type, a, divisor)
        if way == 10:
            op = self.choose("fshl", "fshr", "scmp", "ucmp")
            rest = [] if "cmp" in op else [self.value(type, 0)]
            return self.call(op, type, a, self.choose(a, b, b), *rest)
        if way == 11:
            return self.call(self.random.choice(CALLED), type, a, b)
        if way == 13 and type not in ODD:
            op = self.choose(
                "smul.fix",
                "umul.fix",
                *["smul.fix.sat", "umul.fix.sat"] * (width < bits(self.integers[-1])),
            )
            arguments = f"«{type}» {a}, «{type}» {b}, i32 {self.random.randrange(width)}"
            return self.line(f"call «{type}» @llvm.{op}({arguments})")
        if way == 12:
            a, b = self.binary("mul", type, a, b), self.value(type, 0)
            return self.binary(self.choose("add", "sub"), type, b, a)
        return self.binary(self.random.choice(PLAIN), type, a, b)

    def narrowing(self, type, depth):
        """The idioms of fixed-point arithmetic, and some that are nearly such."""
        wide, width = self.random.choice(self.wider(type)), bits(type)
        sign = self.choose("sext", "zext")
        a, b = [
            self.cast(self.choose(*[sign] * 7, "sext"), type, self.value(type, 0), wide)
            for _ in "ab"
        ]
        way = self.random.randrange(6)
        shift = self.choose("lshr", "ashr")
        if way == 0:
            made = self.binary("add", wide, a, f"‹{wide} {self.choose(0, 1, 1, 2)}›")
            made = self.binary(shift, wide, self.binary("add", wide, made, b), f"‹{wide} 1›")
        elif way == 1:
            amount = f"‹{wide} {width - self.choose(0, 0, 1)}›"
            made = self.binary(shift, wide, self.binary("mul", wide, a, b), amount)
        elif way == 2:
            made = self.binary("sub", wide, a, b)
            made = self.line(f"call «{wide}» @llvm.abs(«{wide}» {made}, i1 false)")
        elif way < 5:
            made = self.binary(self.choose("add", "sub", "mul"), wide, a, b)
            made = self.choose(
                made, made, self.binary(shift, wide, self.value(wide, depth), f"‹{wide} 3›")
            )
            signed = [("smin", 2 ** (width - 1) - 1), ("smax", -(2 ** (width - 1)))]
            natural = [("smin", 2**width - 1), ("smax", 0)]
            bounds = self.choose(signed, natural, [("umin", 2**width - 1)], signed[:1], natural[1:])
            for op, limit in bounds[:: self.choose(1, -1)]:
                made = self.call(op, wide, made, self.number(wide, limit))
        else:
            made = self.value(wide, depth)
        return self.cast("trunc", wide, made, type)

    def from_float(self, type, depth):
        old = self.random.choice(self.floats)
        a = self.value(old, depth)
        if self.choose(0, 1):
            return self.apply(self.choose("fptosi.sat", "fptoui.sat"), type, (old, a))
        size = self.call("fabs", old, a)
        is_small = self.line(f"fcmp olt «{old}» {size}, {self.real(old, 62.0)}")
        op = self.choose("fptosi", "fptoui", *["lrint", "lround"] * (type not in ODD))
        a = self.select(is_small, old, size if op == "fptoui" else a, self.real(old, 2.5))
        if op[0] == "f":
            a = self.choose(a, self.call(self.random.choice(ROUNDINGS), old, a))
            return self.cast(op, old, a, type)
        whole = self.call(op[1:], old, a)
        return self.line(
            f"call «{type}» @llvm.{op}(«{old}» {a})", f"fptosi {old} {whole} to {type}"
        )

    def float(self, type, depth):
        way = self.random.randrange(12)
        arithmetic = ["fadd", "fadd", "fsub", "fmul", "fdiv"]
        if way == 0 and self.narrower(type):
            return self.extension(type, depth)
        if way == 1 and self.wider(type):
            old = self.random.choice(self.wider(type))
            return self.cast("fptrunc", old, self.value(old, depth), type)
        if way == 2:
            old = self.random.choice(["i8", "i16"] if type == "bfloat" else self.kin("i8"))
            return self.cast(self.choose("sitofp", "uitofp"), old, self.value(old, depth), type)
        if way == 3:
            return self.conditional(type, depth, arithmetic)
        if way == 4:
            return self.call(self.choose("sqrt", "fabs", *ROUNDINGS), type, self.value(type, depth))
        a, b = self.pair(type, depth)
        if way == 5:
            op = self.choose("minimum", "maximum", "minimumnum", "maximumnum", "copysign")
            return self.call(op, type, a, self.load(type) if op == "copysign" else b)
        if way in (6, 7, 8) and type != "bfloat":
            three = [a, b, self.value(type, 0)]
            three = [self.choose(each, self.line(f"fneg «{type}» {each}")) for each in three]
            return self.call("fma", type, *three)
        return self.binary(self.random.choice(arithmetic), type, a, b)

    def finish(self, value):
        """The lanes are stored, merged into what is there, or reduced into its first element."""
        type = self.result
        self.stored = stored = ODD.get(type, type)
        self.is_reduction = self.random.random() < 0.25
        at = self.line(
            "getelementptr i8, ptr %out, i32 0",
            f"getelementptr {stored}, ptr %out, i32 {0 if self.is_reduction else '%i'}",
        )
        shape = "{}" if self.is_reduction else "«{}»"
        whole, own = shape.format(stored), shape.format(type)
        old = self.line(f"load {whole}, ptr {at}, align {bits(stored) // 8}")
        if stored != type:
            old = self.line(f"trunc {whole} {old} to {own}")
        is_on = "true"
        if self.is_predicated:
            self.scalar.append("%inside = icmp ult i32 %i, %n")
            self.scalar.append(f"%on = select i1 %inside, i1 {self.active}, i1 false")
            is_on = "%on"
        if self.is_reduction:
            value = self.reduce(type, old, value, is_on)
        elif self.is_predicated:
            value = self.choose(
                value, self.binary("fadd" if type in FLOATS else "add", type, old, value)
            )
            merge = (
                f"call {own} @llvm.vp.merge(«i1» {self.active}, {own} {value}, {own} {old}, i32 %n)"
            )
            value = self.line(merge, f"select i1 {is_on}, {type} {value}, {type} {old}")
        if stored != type:
            value = self.line(f"zext {own} {value} to {whole}")
        for lines in (self.vector, self.scalar):
            lines.append(f"store {whole} {value}, ptr {at}, align {bits(stored) // 8}")

    def reduce(self, type, start, value, is_on):
        floats = {"fadd": "fadd", "fmul": "fmul", "fminimum": "minimum", "fmaximum": "maximum"}
        op = self.random.choice(
            list(floats) if type in FLOATS else PLAIN[:3] + PLAIN[6:] + CALLED[:4]
        )
        name = floats.get(op, op)

        def step(a, b):
            if name in PLAIN or name in ("fadd", "fmul"):
                return f"{name} {type} {a}, {b}"
            return f"call {type} @llvm.{name}({type} {a}, {type} {b})"

        self.scalar.append(f"%next = {step(start, value)}")
        arguments = f"{type} {start}, «{type}» {value}"
        if self.is_predicated:
            text = f"call {type} @llvm.vp.reduce.{op}({arguments}, «i1» {self.active}, i32 %n)"
        elif op in ("fadd", "fmul"):
            text = f"call {type} @llvm.vector.reduce.{op}({arguments})"
        else:
            self.vector.append(f"%all = call {type} @llvm.vector.reduce.{op}(«{type}» {value})")
            text = step(start, "%all")
        return self.line(text, f"select i1 {is_on}, {type} %next, {type} {start}")

    def function(self, name, is_vector):
        lanes = f"{'vscale x ' * self.scalable}{self.count} x "
        body = "\n  ".join(self.vector if is_vector else self.scalar)
        body = re.sub("«(.*?)»", rf"<{lanes}\1>" if is_vector else r"\1", body)
        body = re.sub("‹(.*?) (.*?)›", r"splat (\1 \2)" if is_vector else r"\2", body)
        return f"define void @{name}(ptr %out, i32 %n, i32 %i) {{\n  {body}\n  ret void\n}}\n"


def modules(programs):
    """The vector functions, and the scalar ones with the table that the driver reads."""
    pools = "".join(f"@{each}s = external global i8, align 8\n" for each in [*INTEGERS, *FLOATS])
    vector, scalar, rows = pools, pools, []
    for index, each in enumerate(programs):
        vector += each.function(f"vector{index}", True)
        scalar += each.function(f"scalar{index}", False) + f"declare void @vector{index}()\n"
        numbers = [each.count, each.scalable, [*INTEGERS, *FLOATS].index(each.stored)]
        fields = ", ".join(f"i32 {int(number)}" for number in numbers)
        rows.append(f"%row {{ptr @vector{index}, ptr @scalar{index}, {fields}}}")
    table = (
        f"@programs = constant [{len(rows) + 1} x %row] [{', '.join(rows)}, %row zeroinitializer]\n"
    )
    return vector, "%row = type {ptr, ptr, i32, i32, i32}\n" + scalar + table
