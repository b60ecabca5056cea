"""Random vector code with loops, branches and calls, and what it must compute.

Every variable is defined in all its lanes. A statement works out an expression with one length,
and merges that into a variable or stores it. Each part of a program is both IR and a Python
function of the state.
"""

import random
import re

WIDTHS = (8, 16, 32)
ROOM = 2048  # The bytes of memory that a statement may touch.


class State:
    def __init__(self, vscale, memory):
        self.vscale, self.memory, self.values = vscale, memory, {}

    def load(self, at, width, count, step=1):
        size = width // 8
        places = [at + size * step * lane for lane in range(count)]
        return [int.from_bytes(self.memory[each : each + size], "little") for each in places]

    def store(self, at, width, lanes, active=None, step=1):
        size = width // 8
        for lane, value in enumerate(lanes):
            if active is None or active[lane]:
                place = at + size * step * lane
                self.memory[place : place + size] = value.to_bytes(size, "little")


def granted(wanted, most):
    """As the harsh simulator chooses."""
    return wanted if wanted <= most else min((wanted + 1) // 2, most)


class Program:
    """`void f(ptr %p, iXLEN %n)`. At the end, it stores all variables after ROOM bytes."""

    def __init__(self, seed, xlen=64, size=14, name="f"):
        self.random = pick = random.Random(seed)
        self.word, self.lines, self.count, self.block = f"i{xlen}", [], 0, "entry"
        self.counts = pick.sample([2, 4, 8, 16], 2)
        self.names, self.kinds, steps = {"n": "%n"}, {}, []
        for index in range(pick.randint(3, 14)):
            self.kinds[f"v{index}"] = (pick.choice(self.counts), pick.choice((*WIDTHS, 1)))
        for variable, (lanes, width) in self.kinds.items():
            self.lanes = lanes
            steps.append(self._define(variable, width))
        steps.append(self._statements(size, 0))
        for index, (variable, (lanes, width)) in enumerate(self.kinds.items()):
            self.lanes = lanes
            steps.append(self._show(variable, width, ROOM + 512 * index))
        self.memory_size = ROOM + 512 * len(self.kinds)
        body = "\n".join(self.lines)
        head = f"define void @{name}(ptr %p, {self.word} %n) {{\nentry:"
        self.text = f"{head}\n{body}\n  ret void\n}}\n"
        self._steps = steps

    def run(self, vscale, memory, n):
        state = State(vscale, memory)
        state.values["n"] = n
        for step in self._steps:
            step(state)

    # IR.

    def _type(self, width):
        return f"<vscale x {self.lanes} x i{width}>"

    def _tuple(self, width, fields):
        return f'target("riscv.vector.tuple", <vscale x {self.lanes * width // 8} x i8>, {fields})'

    def _new(self, text):
        self.count += 1
        self.lines.append(f"  %t{self.count} = {text}")
        return f"%t{self.count}"

    def _call(self, result, name, *operands):
        text = f"call {result} @llvm.riscv.{name}({', '.join(operands)})"
        return self.lines.append(f"  {text}") if result == "void" else self._new(text)

    def _words(self, *values):
        return [f"{self.word} {each}" for each in values]

    def _address(self, at):
        return "ptr " + self._new(f"getelementptr i8, ptr %p, i32 {at}")

    def _label(self):
        self.count += 1
        return f"b{self.count}"

    def _enter(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    # Lengths. Each is its operand, and a function that gives vl.

    def _whole(self):
        lanes = self.lanes
        return "-1", lambda s: lanes * s.vscale

    def _length(self):
        pick, lanes = self.random, self.lanes
        kind = pick.choice(["whole", "number", "n", "n", "set", "set"])
        if kind == "whole":
            return self._whole()
        if kind == "number":
            number = pick.choice([1, 2, 3, 4, 40])
            return str(number), lambda s: granted(number, lanes * s.vscale)
        name = self.names["n"]
        if kind == "set":
            group = {2: 6, 4: 7, 8: 0, 16: 1}[lanes]
            name = self._call(self.word, "vsetvli", *self._words(name, 0, group))
        return name, lambda s: granted(s.values["n"], lanes * s.vscale)

    # Expressions. Each is a typed operand, and a function of the state and vl that gives its lanes.

    def _variable(self, width):
        own = [v for v in self.names if self.kinds.get(v) == (self.lanes, width)]
        return self.random.choice(own) if own else None

    def _read(self, variable):
        text = f"{self._type(self.kinds[variable][1])} {self.names[variable]}"
        return text, lambda s, vl: s.values[variable][:vl]

    def _mask(self, length, depth):
        pick, type = self.random, self._type(1)
        variable = self._variable(1)
        if variable and pick.random() < 0.5:
            return self._read(variable)
        own = self._words(pick.choice([length, "-1"]) if depth <= 0 else length)
        if pick.random() < 0.15:
            return f"{type} {self._call(type, 'vmset', *own)}", lambda s, vl: [1] * vl
        if depth > 0 and pick.random() < 0.3:
            (a, f), (b, g) = self._mask(length, depth - 1), self._mask(length, depth - 1)
            made = self._call(type, "vmxor", a, b, *own)
            return f"{type} {made}", lambda s, vl: [x ^ y for x, y in zip(f(s, vl), g(s, vl))]
        width = pick.choice(WIDTHS)
        (a, f), (b, g) = (
            self._value(width, length, depth - 1),
            self._value(width, length, depth - 1),
        )
        made = self._call(type, "vmsltu", a, b, *self._words(length))
        return f"{type} {made}", lambda s, vl: [int(x < y) for x, y in zip(f(s, vl), g(s, vl))]

    def _leaf(self, width, length):
        pick, type = self.random, self._type(width)
        variable, choice = self._variable(width), pick.random()
        if variable and choice < 0.6:
            return self._read(variable)
        larger = [v for v, kind in self.kinds.items() if v in self.names and kind[1] == width]
        larger = [v for v in larger if self.kinds[v][0] > self.lanes]
        if larger and choice < 0.5:
            whole = pick.choice(larger)
            text = f"{self._type_of(whole)} {self.names[whole]}"
            made = self._new(f"call {type} @llvm.vector.extract({text}, i64 0)")
            return f"{type} {made}", lambda s, vl: s.values[whole][:vl]
        if 0.7 < choice < 0.8 and self.lanes * width <= 256:
            at, index, pair = 4 * pick.randrange(64), pick.randrange(2), self._tuple(width, 2)
            operands = [f"{pair} poison", self._address(at)]
            made = self._call(
                pair, "vlseg2", *operands, *self._words(length, width.bit_length() - 1)
            )
            made = self._call(type, "tuple.extract", f"{pair} {made}", f"i32 {index}")
            return f"{type} {made}", lambda s, vl: s.load(at + index * width // 8, width, vl, 2)
        if choice < 0.8:
            at = 4 * pick.randrange(64)
            made = self._call(
                type, "vle", f"{type} poison", self._address(at), *self._words(length)
            )
            return f"{type} {made}", lambda s, vl: s.load(at, width, vl)
        if choice < 0.9:
            made = self._call(type, "vid", f"{type} poison", *self._words(length))
            return f"{type} {made}", lambda s, vl: [each % 2**width for each in range(vl)]
        number = pick.randrange(100)
        made = self._call(
            type, "vmv.v.x", f"{type} poison", f"i{width} {number}", *self._words(length)
        )
        return f"{type} {made}", lambda s, vl: [number] * vl

    def _value(self, width, length, depth):
        pick, type, top = self.random, self._type(width), 2**width
        length = "-1" if pick.random() < 0.2 else length
        if depth <= 0:
            return self._leaf(width, length)
        kind = pick.choice(
            "add add sub fused fused widen narrow average merge masked slide".split()
        )
        none, own = f"{type} poison", self._words(length)
        source = width // 2 if kind == "widen" else width * 2 if kind == "narrow" else width
        if source not in WIDTHS:
            kind, source = "sub", width
        a, f = self._value(source, length, depth - 1)
        if kind == "narrow":
            made = self._call(type, "vnsrl", none, a, *self._words(3), *own)
            return f"{type} {made}", lambda s, vl: [(x >> 3) % top for x in f(s, vl)]
        if kind == "slide":
            made = self._call(type, "vslide1up", none, a, f"i{width} 7", *own)
            return f"{type} {made}", lambda s, vl: [7, *f(s, vl)][:vl]
        b, g = self._value(source, length, pick.randrange(depth))
        c, h = a, f
        if kind == "fused":
            c, h = self._value(width, length, 0)
            made = self._call(type, "vmacc", c, a, b, *own, *self._words(3))
        elif kind in ("merge", "masked"):
            c, h = self._mask(length, depth - 1)
            if kind == "merge":
                made = self._call(type, "vmerge", none, b, a, c, *own)
            else:
                made = self._call(type, "vsub.mask", b, a, b, c, *own, *self._words(1))
        else:
            up = pick.randrange(2)
            mode = self._words(0 if up else 2) if kind == "average" else []
            name = {"widen": "vwaddu", "average": "vaaddu"}.get(kind, f"v{kind}")
            made = self._call(type, name, none, a, b, *mode, *own)
        does = {
            "add": lambda x, y, z: x + y,
            "widen": lambda x, y, z: x + y,
            "sub": lambda x, y, z: x - y,
            "average": lambda x, y, z: (x + y + up) // 2,
            "fused": lambda x, y, z: x * y + z,
            "merge": lambda x, y, z: x if z else y,
            "masked": lambda x, y, z: x - y if z else y,
        }[kind]
        return f"{type} {made}", lambda s, vl: [
            does(*each) % top for each in zip(f(s, vl), g(s, vl), h(s, vl))
        ]

    # Statements. Each is a function that changes the state.

    def _define(self, variable, width):
        length, count = self._whole()
        text, f = self._mask(length, 1) if width == 1 else self._value(width, length, 1)
        self.names[variable] = text.split()[-1]
        return lambda s: s.values.update({variable: f(s, count(s))})

    def _show(self, variable, width, at):
        text, f = self._read(variable)
        count, width = self._whole()[1], max(width, 8)
        if self.kinds[variable][1] == 1:
            type = self._type(8)
            zero = f"{type} zeroinitializer"
            text = f"{type} " + self._call(
                type, "vmerge", f"{type} poison", zero, "i8 1", text, *self._words(-1)
            )
        self._call("void", "vse", text, self._address(at), *self._words(-1))
        return lambda s: s.store(at, width, f(s, count(s)))

    def _assign(self):
        pick = self.random
        variable = pick.choice(list(self.kinds))
        self.lanes, width = self.kinds[variable]
        if width == 1:
            return self._define(variable, 1)
        type, (length, count), (old, _) = self._type(width), self._length(), self._read(variable)
        text, f = self._value(width, length, pick.randint(0, 3))
        kind, active = pick.choice(["move", "merge", "add"]), lambda s, vl: [1] * vl
        operands = [text] if kind == "move" else [old, text]
        if kind == "merge":
            mask, active = self._mask(length, 1)
            operands.append(mask)
        name = {"move": "vmv.v.v", "merge": "vmerge", "add": "vadd"}[kind]
        self.names[variable] = self._call(type, name, old, *operands, *self._words(length))

        def step(s):
            lanes, vl = list(s.values[variable]), count(s)
            for at, (new, is_active) in enumerate(zip(f(s, vl), active(s, vl))):
                if is_active:
                    lanes[at] = (new + (lanes[at] if kind == "add" else 0)) % 2**width
            s.values[variable] = lanes

        return step

    def _store(self):
        pick = self.random
        self.lanes, width, at = (
            pick.choice(self.counts),
            pick.choice(WIDTHS),
            4 * pick.randrange(64),
        )
        length, count = self._length()
        (text, f), (mask, active) = self._value(width, length, 2), self._mask(length, 1)
        self._call("void", "vse.mask", text, self._address(at), mask, *self._words(length))
        return lambda s: s.store(at, width, f(s, count(s)), active(s, count(s)))

    def _store_segments(self):
        pick = self.random
        self.lanes, at = pick.choice(self.counts), 4 * pick.randrange(64)
        width, fields = pick.choice([8, 16]), pick.randint(2, 4)
        fields = min(fields, 512 // (self.lanes * width))
        length, count = self._length()
        type = self._tuple(width, fields)
        values, made = [self._value(width, length, 1) for _ in range(fields)], "poison"
        for index, (text, _) in enumerate(values):
            made = self._call(type, "tuple.insert", f"{type} {made}", text, f"i32 {index}")
        operands = self._words(length, width.bit_length() - 1)
        self._call("void", f"vsseg{fields}", f"{type} {made}", self._address(at), *operands)

        def step(s):
            for index, lanes in enumerate([f(s, count(s)) for _, f in values]):
                s.store(at + index * width // 8, width, lanes, None, fields)

        return step

    def _reduce(self):
        """The sum, cut short, is the next `n`."""
        self.lanes, width = self.random.choice(self.counts), self.random.choice(WIDTHS)
        length, count = self._length()
        text, f = self._value(width, length, 1)
        one = f"<vscale x {64 // width} x i{width}>"
        seed = self._call(one, "vmv.s.x", f"{one} poison", f"i{width} 5", *self._words(1))
        total = self._call(
            one, "vredsum", f"{one} {seed}", text, f"{one} {seed}", *self._words(length)
        )
        low = self._new(f"and i{width} {self._call(f'i{width}', 'vmv.x.s', f'{one} {total}')}, 31")
        is_word = f"i{width}" == self.word
        self.names["n"] = low if is_word else self._new(f"zext i{width} {low} to {self.word}")
        return lambda s: s.values.update(n=(5 + sum(f(s, count(s)))) % 32)

    def _spoil(self):
        self.lines.append("  call void @elsewhere()")
        return lambda s: None

    def _swap_halves(self):
        variable = self.random.choice(list(self.kinds))
        lanes, width = self.kinds[variable]
        type, half = self._type_of(variable), f"<vscale x {lanes // 2} x i{width}>"
        if lanes * width < 128:
            return self._assign()
        old = made = self.names[variable]
        for start in (0, lanes // 2):
            part = self._new(f"call {half} @llvm.vector.extract({type} {old}, i64 {start})")
            operands = f"{type} {made}, {half} {part}, i64 {lanes // 2 - start}"
            made = self.names[variable] = self._new(f"call {type} @llvm.vector.insert({operands})")

        def step(s):
            values = s.values[variable]
            s.values[variable] = values[len(values) // 2 :] + values[: len(values) // 2]

        return step

    def _statements(self, size, depth):
        steps = []
        while size > 0:
            inner = self.random.randint(1, size)
            if depth < 2 and self.random.random() < 0.3:
                steps.append(self.random.choice([self._loop, self._branch])(inner, depth + 1))
                size -= inner
            else:
                plain = [self._assign, self._store, self._store_segments, self._reduce, self._spoil]
                plain.append(self._swap_halves)
                steps.append(self.random.choices(plain, [12, 4, 1, 2, 1, 2])[0]())
                size -= 1
        return lambda s: [step(s) for step in steps]

    def _type_of(self, variable):
        if variable == "n":
            return self.word
        return "<vscale x {} x i{}>".format(*self.kinds[variable])

    def _branch(self, size, depth):
        side, join, start, before = self._label(), self._label(), self.block, dict(self.names)
        test = self._new(f"trunc {self.word} {self.names['n']} to i1")
        self.lines.append(f"  br i1 {test}, label %{side}, label %{join}")
        self._enter(side)
        body, end = self._statements(size, depth), self.block
        self.lines.append(f"  br label %{join}")
        self._enter(join)
        for variable, name in self.names.items():
            if name != before[variable]:
                inputs = f"[{before[variable]}, %{start}], [{name}, %{end}]"
                self.names[variable] = self._new(f"phi {self._type_of(variable)} {inputs}")
        return lambda s: s.values["n"] & 1 and body(s)

    def _loop(self, size, depth):
        head, after, start, before = self._label(), self._label(), self.block, dict(self.names)
        self.lines.append(f"  br label %{head}")
        self._enter(head)
        at = len(self.lines)
        phis = {variable: f"%{head}.{variable}" for variable in self.names}
        self.names = dict(phis)
        body = self._statements(size, depth)
        trip = self._new(f"add i32 %{head}.trip, 1")
        again = self._new(f"icmp ne i32 {trip}, 2")
        self.lines.append(f"  br i1 {again}, label %{head}, label %{after}")
        made = [f"  %{head}.trip = phi i32 [0, %{start}], [{trip}, %{self.block}]"]
        for variable, phi in phis.items():
            name, first = self.names[variable], before[variable]
            if name == phi:
                self.lines[at:] = [_renamed(each, phi, first) for each in self.lines[at:]]
            else:
                inputs = f"[{first}, %{start}], [{name}, %{self.block}]"
                made.append(f"  {phi} = phi {self._type_of(variable)} {inputs}")
        for variable, phi in phis.items():
            if self.names[variable] == phi:
                made = [_renamed(each, phi, before[variable]) for each in made]
                self.names = {v: before[variable] if n == phi else n for v, n in self.names.items()}
        self.lines[at:at] = made
        self._enter(after)
        return lambda s: (body(s), body(s))


def _renamed(line, old, new):
    return re.sub(rf"{re.escape(old)}\b", new, line)
