"""Random functions that move the lanes of vectors about, with the bytes that each must store.

A case is `void f(ptr in, ptr out)`. As its IR is written, its lanes are worked out for one value of
`vscale`. No random choice depends on that, so a seed gives the same IR for every length. A lane
that is poison is None, and the bytes that it is stored to are not compared.
"""

import random
from collections import namedtuple

from imugi.support.bits import to_signed

INPUT = random.Random(0).randbytes(1 << 15)
OUTPUT_SIZE = 1 << 14
MIDDLE = len(INPUT) // 2
BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64} | {
    f"i{n}": n for n in (1, 8, 16, 32, 64)
}


class Vector(namedtuple("Vector", "element count scalable")):
    def __str__(self):
        return f"<{'vscale x ' * self.scalable}{self.count} x {self.element}>"

    def of(self, element):
        return self._replace(element=element)

    def times(self, factor):
        return self._replace(count=self.count * factor)

    @property
    def bits(self):
        return BITS[self.element]

    @property
    def size(self):
        return max(self.bits // 8, 1)


class Known(namedtuple("Known", "type name value")):
    def __str__(self):
        return f"{self.type} {self.name}"


def read(offset, size):
    return int.from_bytes(INPUT[offset : offset + size], "little")


class Case:
    def __init__(self, seed, vscale, elements, is_tame=False):
        """If it `is_tame`, it has only types and alignments that LLVM compiles."""
        self.chance, self.vscale, self.is_tame = random.Random(seed), vscale, is_tame
        self.elements, self.lines, self.expected = elements, [], {}
        self.kind = KINDS[seed % len(KINDS)]
        self.name = f"{self.kind.__name__}{seed}"
        self.kind(self)
        body = "".join(f"  {line}\n" for line in self.lines)
        self.text = f"define void @{self.name}(ptr %in, ptr %out) {{\n{body}  ret void\n}}\n"

    def faults(self, output):
        """The offsets of wrong bytes. Those that nothing should store must still be 0."""
        wanted = bytearray(OUTPUT_SIZE)
        for offset, byte in self.expected.items():
            wanted[offset] = output[offset] if byte is None else byte
        return [] if wanted == output else [n for n, e in enumerate(wanted) if e != output[n]]

    def emit(self, type, text, value=None):
        name = f"%v{len(self.lines)}"
        self.lines.append(text if type == "void" else f"{name} = {text}")
        return Known(type, name, value)

    def call(self, type, name, arguments, value=None):
        return self.emit(type, f"call {type} @llvm.{name}({', '.join(map(str, arguments))})", value)

    def lanes(self, type):
        return type.count * (self.vscale if type.scalable else 1)

    def vector(self, scalable=None, masks=True, most=1024):
        """A type of at most so many bits, or so many for each 64 of VLEN."""
        pick = self.chance.choice
        element = pick(self.elements + ["i1"] * masks)
        scalable = pick([False, True]) if scalable is None else scalable
        counts = [1, 2, 2, 4, 4, 8, 8, 16, 32, 64, 128] + [3, 6, 24] * (not self.is_tame)
        counts += [] if scalable or self.is_tame else [5, 7, 12, 40]
        most *= 2 - scalable
        return Vector(
            element, pick([n for n in counts if n * max(BITS[element], 8) <= most]), scalable
        )

    def pointer(self, base, offset):
        return self.emit("ptr", f"getelementptr i8, ptr %{base}, i32 {offset}", offset)

    def place(self, base, type):
        """A pointer into the middle, as an argument, and its offset."""
        alignment = type.size if self.is_tame or self.chance.random() < 0.8 else 1
        offset = (MIDDLE if base == "in" else OUTPUT_SIZE // 2) + alignment * self.chance.randrange(
            9
        )
        return Known(f"ptr align {alignment}", self.pointer(base, offset).name, offset)

    def scalar(self, element):
        pointer = self.pointer("in", 8 * self.chance.randrange(999))
        value = read(pointer.value, 8) % 2 ** BITS[element]
        if element != "i1":
            return self.emit(element, f"load {element}, {pointer}", value)
        return self.emit("i1", f"trunc {self.emit('i8', f'load i8, {pointer}')} to i1", value)

    def number(self, element, value):
        value %= 2 ** BITS[element]
        text = str(to_signed(value, BITS[element]))
        if element[0] != "i":
            text = f"bitcast (i{BITS[element]} {text} to {element})"
        return Known(element, text, value)

    def up_to(self, type, least=0, less=0):
        """An i32 from `least` to the type's lanes less `less`, not known when compiling."""
        count = Known("i32", type.count, None)
        if type.scalable:
            count = self.emit("i32", f"mul {self.call('i32', 'vscale.i32', [])}, {type.count}")
        choices = self.emit("i32", f"add {count}, {1 - least - less}")
        noise = self.scalar("i32")
        value = noise.value % (self.lanes(type) + 1 - least - less) + least
        rest = self.emit("i32", f"urem {noise}, {choices.name}")
        return self.emit("i32", f"add {rest}, {least}", value)

    def load(self, type):
        alignment = type.size if self.chance.random() < 0.9 else 1
        pointer = self.pointer("in", alignment * self.chance.randrange(999))
        if type.element == "i1":
            lanes = [INPUT[pointer.value + n // 8] >> n % 8 & 1 for n in range(self.lanes(type))]
            return self.emit(type, f"load {type}, {pointer}, align 1", lanes)
        lanes = [read(pointer.value + n * type.size, type.size) for n in range(self.lanes(type))]
        return self.emit(type, f"load {type}, {pointer}, align {alignment}", lanes)

    def mask(self, type):
        if self.chance.random() < 0.3:
            return Known(type.of("i1"), "splat (i1 true)", [1] * self.lanes(type))
        return self.load(type.of("i1"))

    def expect(self, offset, size, value):
        for n in range(size):
            self.expected[offset + n] = None if value is None else value >> 8 * n & 255

    def store(self, known):
        """After all that has been stored."""
        is_vector = isinstance(known.type, Vector)
        type = known.type if is_vector else Vector(known.type, 1, False)
        if type.element == "i1":
            wide = type.of("i8") if is_vector else "i8"
            known = self.emit(wide, f"zext {known} to {wide}", known.value)
        start = OUTPUT_SIZE // 2 * sum(line.startswith("store") for line in self.lines)
        alignment = type.size if self.chance.random() < 0.9 else 1
        start += alignment
        self.emit("void", f"store {known}, {self.pointer('out', start)}, align {alignment}")
        for n, value in enumerate(known.value if is_vector else [known.value]):
            self.expect(start + n * type.size, type.size, value)

    def shuffle(self, a, b, picks):
        type = a.type._replace(count=len(picks))
        listed = ", ".join(f"i32 {'poison' if each is None else each}" for each in picks)
        lanes = [None if each is None else (a.value + b.value)[each] for each in picks]
        return self.emit(type, f"shufflevector {a}, {b}, {type.of('i32')} <{listed}>", lanes)

    def poison(self, type):
        return Known(type, "poison", [None] * self.lanes(type))

    def splat(self, type, scalar):
        one = self.emit(type, f"insertelement {type} poison, {scalar}, i32 0")
        text = f"shufflevector {one}, {type} poison, {type.of('i32')} zeroinitializer"
        return self.emit(type, text, [scalar.value] * self.lanes(type))

    def listed(self, type, numbers):
        lanes = [self.number(type.element, each) for each in numbers]
        return Known(type, f"<{', '.join(map(str, lanes))}>", [each.value for each in lanes])


def shuffles(c):
    type, pick = c.vector(False), c.chance.randrange
    n = type.count
    m = c.chance.choice([n, n, n, max(n // 2, 1), 2 * n, pick(1, 2 * n + 1)])
    k, j = pick(n), pick(2)
    rule = c.chance.choice([
        lambda i: pick(2 * n), lambda i: pick(n), lambda i: k, lambda i: i + k, lambda i: i - k,
        lambda i: (i + k) % n, lambda i: i + n * pick(2), lambda i: n - 1 - i, lambda i: 2 * i + j,
        lambda i: i // 2 + i % 2 * n + j * k, lambda i: i // 2 + i % 2 * (n // 2), lambda i: i ^ 1,
        lambda i: i - i % 2 + j + i % 2 * n, lambda i: 3 * i + j, lambda i: i // 2,
    ])  # fmt: skip
    holes = c.chance.choice([0, 0, 0.3])
    picks = [None if c.chance.random() < holes else rule(i) % (2 * n) for i in range(m)]
    c.store(c.shuffle(c.load(type), c.load(type) if pick(5) else c.poison(type), picks))


def constants(c):
    type, pick = c.vector(), c.chance.choice
    numbers = [0, 1, -1, 15, -17, 1 << 31, 1 << 32, -5 << 40, c.chance.getrandbits(64)]
    start, step = pick(numbers), pick([0, 1, -1, 2, 3, -4, 100])
    if type.scalable:
        number = c.number(type.element, start)
        c.store(c.splat(type, pick([number, c.scalar(type.element)])))
    else:
        rule = pick([lambda i: start + step * i, lambda i: pick(numbers), lambda i: i * i])
        c.store(c.listed(type, map(rule, range(type.count))))


def built(c):
    type, pick = c.vector(False, most=256), c.chance.choice
    scalars = [c.scalar(type.element) for _ in range(pick([1, 2, 3, type.count]))]
    scalars += [c.number(type.element, pick([0, 7, -300]))] * pick([0, 0, 1, 9])
    made = pick([c.poison(type), c.poison(type), c.load(type)])
    for index in c.chance.sample(range(type.count), pick([type.count, (type.count + 1) // 2])):
        scalar, lanes = pick(scalars), made.value.copy()
        lanes[index] = scalar.value
        made = c.emit(type, f"insertelement {made}, {scalar}, i32 {index}", lanes)
    c.store(made)


def single_lanes(c):
    type = c.vector()
    vector, scalar = c.load(type), c.scalar(type.element)
    fixed = [c.number("i32", each) for each in (0, c.chance.randrange(type.count))]
    put, take = (c.chance.choice([*fixed, c.up_to(type, less=1)]) for _ in range(2))
    lanes = [*vector.value[: put.value], scalar.value, *vector.value[put.value + 1 :]]
    c.store(c.emit(type.element, f"extractelement {vector}, {take}", vector.value[take.value]))
    c.store(c.emit(type, f"insertelement {vector}, {scalar}, {put}", lanes))


def subvectors(c):
    type = c.vector()
    count = c.chance.choice([n for n in (1, 2, 3, 4, 8, 16, 64) if n <= type.count])
    count -= count == 3 and c.is_tame
    small = Vector(type.element, count, type.scalable and c.chance.random() < 0.7)
    index = count * c.chance.randrange(type.count // count)
    first = index * (c.vscale if small.scalable else 1)
    whole, part, end = c.load(type), c.load(small), first + c.lanes(small)
    c.store(c.call(small, "vector.extract", [whole, f"i64 {index}"], whole.value[first:end]))
    whole = whole if c.chance.randrange(4) else c.poison(type)
    lanes = whole.value[:first] + part.value + whole.value[end:]
    c.store(c.call(type, "vector.insert", [whole, part, f"i64 {index}"], lanes))


def bitcasts(c):
    old = c.vector()
    vector, total = c.load(old), old.bits * old.count
    bits = sum(each << n * old.bits for n, each in enumerate(vector.value))
    if not old.scalable and total <= 256 and c.chance.randrange(2):
        number = c.emit(f"i{total}", f"bitcast {vector} to i{total}")
        vector, bits = c.emit(f"i{total}", f"xor {number}, -1"), ~bits
    element = c.chance.choice([e for e in [*c.elements, "i1"] if total % BITS[e] == 0])
    element = old.element if total // BITS[element] > 256 else element
    new = Vector(element, total // BITS[element], old.scalable)
    lanes = [bits >> n * new.bits & 2**new.bits - 1 for n in range(c.lanes(new))]
    c.store(c.emit(new, f"bitcast {vector} to {new}", lanes))


def reversals(c):
    type = c.vector()
    vector = c.load(type)
    lengths = c.chance.choice([[None], [c.up_to(type)], [c.up_to(type), c.up_to(type)]])

    def reverse(vector):
        length = c.chance.choice(lengths)
        if length is None:
            return c.call(type, "vector.reverse", [vector], vector.value[::-1])
        mask = c.mask(type)
        lanes = _active(vector.value[: length.value][::-1], mask, length)
        return c.call(type, "experimental.vp.reverse", [vector, mask, length], lanes)

    made = reverse(vector)
    if c.chance.randrange(2):  # As round the body of a loop that counts down.
        mask, other = c.mask(type), c.chance.choice([c.load(type), reverse(c.load(type))])
        lanes = [a if on else b for on, a, b in zip(mask.value, made.value, other.value)]
        made = reverse(c.emit(type, f"select {mask}, {made}, {other}", lanes))
    c.store(made)


def _active(lanes, mask, length):
    return [lanes[n] if on and n < length.value else None for n, on in enumerate(mask.value)]


def splices(c):
    type = c.vector()
    a, b, offset = c.load(type), c.load(type), c.chance.randrange(-type.count, type.count)
    if c.chance.randrange(2):
        name = "vector.splice." + ("left" if offset >= 0 else "right")
        lanes = (a.value[offset:] + b.value)[: len(a.value)]
        return c.store(c.call(type, name, [a, b, f"i32 {abs(offset)}"], lanes))
    mask, first, length = c.mask(type), c.up_to(type, max(offset + 1, -offset)), c.up_to(type)
    lanes = _active(a.value[: first.value][offset:] + b.value, mask, length)
    c.store(
        c.call(type, "experimental.vp.splice", [a, b, f"i32 {offset}", mask, first, length], lanes)
    )


def _interleave(c, fields):
    lanes = [each for row in zip(*[field.value for field in fields]) for each in row]
    return c.call(
        fields[0].type.times(len(fields)), f"vector.interleave{len(fields)}", fields, lanes
    )


def _group(c, type, count):
    """The mask and length of an access to so many fields."""
    mask, length = c.mask(type), c.up_to(type)
    whole = _interleave(c, [mask] * count)
    if mask.name.startswith("splat"):
        whole = whole._replace(name=mask.name)
    return whole, c.emit("i32", f"mul nuw {length}, {count}", length.value * count)


def deinterleavings(c):
    count = c.chance.choice([2, 2, 3, 4, 5, 8])
    type, way = c.vector(most=256), c.chance.randrange(3)
    long = type.times(count)
    whole = c.load(long)
    if way == 1 and type.element != "i1":
        pointer, (mask, length) = c.place("in", type), _group(c, type, count)
        lanes = [read(pointer.value + n * type.size, type.size) for n in range(c.lanes(long))]
        whole = c.call(long, "vp.load", [pointer, mask, length], _active(lanes, mask, length))
    elif way == 2:
        whole = c.emit(long, f"freeze {whole}", whole.value)
    fields = c.chance.sample(range(count), 2)
    if not type.scalable and c.chance.randrange(2):
        for n in fields:
            c.store(c.shuffle(whole, c.poison(long), list(range(n, long.count, count))))
        return
    struct = "{" + ", ".join([str(type)] * count) + "}"
    made = c.call(struct, f"vector.deinterleave{count}", [whole])
    for n in fields:
        c.store(c.emit(type, f"extractvalue {made}, {n}", whole.value[n::count]))


def interleavings(c):
    count = c.chance.choice([2, 2, 3, 4, 7])
    type, way = c.vector(most=256), c.chance.randrange(3)
    if type.scalable or c.chance.randrange(2):
        whole = _interleave(c, [c.load(type) for _ in range(count)])
    else:
        n = type.count
        halves = [c.shuffle(c.load(type), c.load(type), list(range(2 * n))) for _ in range(2)]
        whole = c.shuffle(*halves, [f % 4 * n + i for i in range(n) for f in range(count)])
    if way or type.element == "i1":
        return c.store(whole if way == 1 else c.emit(whole.type, f"freeze {whole}", whole.value))
    pointer, (mask, length) = c.place("out", type), _group(c, type, count)
    c.call("void", "vp.store", [whole, pointer, mask, length])
    for n, value in enumerate(_active(whole.value, mask, length)):
        if value is not None:
            c.expect(pointer.value + n * type.size, type.size, value)


def _addresses(c, type, base):
    """The suffix of the intrinsic, the arguments that place the lanes, and each lane's offset."""
    pointer, way = (
        c.place(base, type),
        c.chance.choice(["unit", "stride", "index", "index", "even"]),
    )
    count, step = c.lanes(type), c.chance.choice([-2, -1, 1, 2, 3])
    if way == "unit":
        return "", [pointer], [pointer.value + n * type.size for n in range(count)]
    if way == "stride":
        stride = c.number("i32", step * type.size)
        return (
            "strided",
            [pointer, stride],
            [pointer.value + n * step * type.size for n in range(count)],
        )
    wide = type.of("i64" if "i64" in c.elements and c.chance.randrange(3) else "i32")
    if way == "even":
        lanes = c.call(wide, "stepvector", []) if type.scalable else c.listed(wide, range(count))
        steps = c.splat(wide, c.number(wide.element, step))
        indices = c.emit(wide, f"mul {lanes}, {steps.name}", [n * step for n in range(count)])
    elif not type.scalable and c.chance.randrange(3) == 0:
        numbers = [c.chance.randrange(-99, 200) for _ in range(count)]
        indices = c.listed(wide, numbers)._replace(value=numbers)
    else:
        narrow, cast = c.load(type.of("i8")), c.chance.choice(["zext", "sext"])
        lanes = [to_signed(each, 8) if cast == "sext" else each for each in narrow.value]
        indices = c.emit(wide, f"{cast} {narrow} to {wide}", lanes)
    scale = c.chance.choice([1, 1, 3]) if way == "index" else 1
    text = f"getelementptr [{scale} x {type.element}], ptr {pointer.name}, {indices}"
    pointers = c.emit(f"{type.of('ptr')} {pointer.type[4:]}", text)
    return "indexed", [pointers], [pointer.value + n * scale * type.size for n in indices.value]


def loads(c):
    type = c.vector(masks=False)
    (way, places, offsets), mask = _addresses(c, type, "in"), c.mask(type)
    lanes = [read(each, type.size) for each in offsets]
    name = "gather" if way == "indexed" else "load"
    if way != "strided" and c.chance.randrange(2):
        rest = c.chance.choice([c.load(type), c.poison(type)])
        lanes = [new if on else old for new, on, old in zip(lanes, mask.value, rest.value)]
        return c.store(c.call(type, f"masked.{name}", [*places, mask, rest], lanes))
    name, length = (
        "experimental.vp.strided.load" if way == "strided" else f"vp.{name}",
        c.up_to(type),
    )
    c.store(c.call(type, name, [*places, mask, length], _active(lanes, mask, length)))


def stores(c):
    type = c.vector(masks=False, most=256 if c.chance.randrange(3) else 512)
    (way, places, offsets), mask, vector = _addresses(c, type, "out"), c.mask(type), c.load(type)
    name, length = "scatter" if way == "indexed" else "store", Known("i32", "", len(offsets))
    if way != "strided" and c.chance.randrange(2):
        c.call("void", f"masked.{name}", [vector, *places, mask])
    else:
        name = "experimental.vp.strided.store" if way == "strided" else f"vp.{name}"
        length = c.up_to(type)
        c.call("void", name, [vector, *places, mask, length])
    for offset, value in zip(offsets, _active(vector.value, mask, length)):
        if value is not None:
            c.expect(offset, type.size, value)


def packings(c):
    type, way = c.vector(False if c.is_tame else None, masks=False), c.chance.randrange(4)
    vector, mask, rest = c.load(type), c.mask(type), c.load(type)
    packed = [each for each, on in zip(vector.value, mask.value) if on]
    if way == 0:
        lanes = packed + rest.value[len(packed) :]
        c.store(c.call(type, "experimental.vector.compress", [vector, mask, rest], lanes))
    elif way == 1:
        pointer = c.place("out", type)
        c.call("void", "masked.compressstore", [vector, pointer, mask])
        for n, value in enumerate(packed):
            c.expect(pointer.value + n * type.size, type.size, value)
    elif way == 2:
        pointer = c.place("in", type)
        found = (read(pointer.value + n * type.size, type.size) for n in range(len(packed)))
        lanes = [next(found) if on else old for on, old in zip(mask.value, rest.value)]
        c.store(c.call(type, "masked.expandload", [pointer, mask, rest], lanes))
    else:
        other = c.scalar(type.element)
        name = "experimental.vector.extract.last.active"
        c.store(c.call(type.element, name, [vector, mask, other], [other.value, *packed][-1]))


KINDS = [shuffles, constants, built, single_lanes, subvectors, bitcasts, shuffles, reversals]
KINDS += [splices, deinterleavings, interleavings, loads, stores, packings, shuffles]
