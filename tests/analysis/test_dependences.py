"""Dependence analysis and nest evolution, against what runs of random nests really do."""

import random
from collections import defaultdict
from itertools import combinations_with_replacement

import pytest
from loop_runner import BASE, LAYOUT, Run, Undefined

from imugi.analysis.loops.dependence import Dependences
from imugi.analysis.loops.forest import LoopInfo
from imugi.api.evolution import _evaluate
from imugi.api.handles import wrap
from imugi.ir.opcodes import Is


class Nest:
    """Writes @f(%p, %n, %m). Loop `x` has the counter %ix, and %tripx numbers its trips."""

    def __init__(self):
        self.lines = []
        self.block = "entry"
        self.made = 0

    def emit(self, text):
        self.made += 1
        self.lines.append(f"%v{self.made} = {text}")
        return f"%v{self.made}"

    def label(self, name):
        self.lines.append(f"{name}:")
        self.block = name

    def loop(self, x, start, end, body, flags="nsw"):
        guard = self.emit(f"icmp slt i64 {start}, {end}")
        self.lines += [
            f"br i1 {guard}, label %pre{x}, label %out{x}",
            f"pre{x}:",
            f"br label %h{x}",
        ]
        self.label(f"h{x}")
        self.lines.append(f"%i{x} = phi i64 [ {start}, %pre{x} ], [ %next{x}, %latch{x} ]")
        self.lines.append(f"%trip{x} = phi i64 [ 0, %pre{x} ], [ %more{x}, %latch{x} ]")
        body()
        self.lines += [f"br label %latch{x}", f"latch{x}:", f"%more{x} = add i64 %trip{x}, 1"]
        self.lines.append(f"%next{x} = add {flags} i64 %i{x}, 1")
        test = self.emit(f"icmp slt i64 %next{x}, {end}")
        self.lines.append(f"br i1 {test}, label %h{x}, label %out{x}")
        self.label(f"out{x}")

    def sum(self, terms, flags="nsw"):
        """Each term is a list of factors."""
        total = "0"
        for first, *factors in terms:
            for factor in factors:
                first = self.emit(f"mul {flags} i64 {first}, {factor}")
            total = self.emit(f"add {flags} i64 {total}, {first}")
        return total

    def access(self, offset, size=4, flags="inbounds", only_if=None):
        pointer = self.emit(f"getelementptr {flags} i8, ptr %p, i64 {offset}")
        name = pointer[1:]
        if only_if:
            self.lines += [f"br i1 {only_if}, label %do{name}, label %on{name}", f"do{name}:"]
        self.lines.append(f"store i{8 * size} 0, ptr {pointer}")
        if only_if:
            self.lines.append(f"br label %on{name}")
            self.label(f"on{name}")

    @property
    def text(self):
        body = "\n".join(self.lines)
        return f"{LAYOUT}define i64 @f(ptr %p, i64 %n, i64 %m) {{\nentry:\n{body}\nret i64 0\n}}"


def random_nest(rng):
    nest = Nest()
    is_wild = rng.random() < 0.3  # No flags, and steps that go round the address space.
    flags = "" if is_wild else "nsw"
    row = rng.choice(["%m", "%m", 5])
    strides = rng.choice([[[4]], [[4, row], [4]], [[4], [4, row]], [[4, row, "%n"], [4, row], [4]]])
    if is_wild and rng.random() < 0.6:
        strides[0] = [rng.choice([1 << 62, -(1 << 63), (1 << 63) - 4, (1 << 62) + 1])]

    def access(counters):
        terms = [[rng.choice([0, 0, 0, 4, -4, 8, 2, 1])]]
        for counter, stride in zip(counters, strides):
            if rng.random() < 0.2:
                counter = rng.choice(counters)
            if rng.random() < 0.1:
                narrow = nest.emit(f"trunc i64 {counter} to i2")
                counter = nest.emit(f"{rng.choice(['zext', 'sext'])} i2 {narrow} to i64")
            terms.append([counter, rng.choice([1, 1, 1, 1, 1, 2, -1, 0]), *stride])
            terms.append([rng.choice([0, 0, 0, 1, -1, 2, "%n"]), *stride])
        only_if = None
        if rng.random() < (0.7 if is_wild else 0.1):
            low = nest.emit(f"and i64 {counters[0]}, {rng.choice([1, 3])}")
            only_if = nest.emit(f"icmp eq i64 {low}, 0")
        size = rng.choice([4, 4, 4, 4, 1, 2, 8])
        nest.access(nest.sum(terms, flags), size, "" if is_wild else "inbounds", only_if)

    def loop(name, counters):
        own = [*counters, f"%i{name}"]
        is_row = len(strides[len(counters)]) == 1 and len(strides) > 1
        end = rng.choice([row] * 4 + [3] if is_row else ["%n", "%n", 5, 2])
        start = rng.choice([0, 0, 1, -1, *counters[-1:]])
        if counters and rng.random() < 0.15:
            end = counters[-1]
        elif rng.random() < 0.2:
            end = nest.emit(f"add {flags} i64 {end}, -1")

        def body():
            if len(own) == len(strides) or rng.random() < 0.2:
                access(own)
            if len(own) == len(strides):
                return access(own)
            for child in "ab" if rng.random() < 0.2 else "a":
                loop(name + child, own)

        nest.loop(name, start, end, body, flags)

    loop("a", [])
    return nest.text


class Trace(Run):
    """Records the address of each store, with the trips of the loops around it."""

    def __init__(self, function, *arguments):
        self.loops = LoopInfo.of(function)
        self.events = defaultdict(list)
        super().__init__(function, *arguments)

    def evaluate(self, instruction, operands):
        if Is.LOAD_OR_STORE[instruction.opcode]:
            trips, loop = [], self.loops.loop_of(instruction.block)
            while loop is not None:
                trips.insert(0, self.values[loop.header.phis[1]].signed)
                loop = loop.parent
            self.events[instruction].append((trips, operands[1].unsigned))
            return None
        return super().evaluate(instruction, operands)

    @property
    def fits_one_object(self):
        places = sorted({at for events in self.events.values() for _, at in events})
        gaps = [(after - at) % 2**64 for at, after in zip(places, places[1:] + places[:1])]
        return len(places) < 2 or max(gaps) > 2**63 + 8

    def distances(self, first, second, depth):
        size, other = (each.operands[0].type.width // 8 for each in (first, second))
        return {
            tuple(j - i for i, j in zip(trips[:depth], later))
            for trips, at in self.events[first]
            for later, there in self.events[second]
            if (at - there + size - 1) % 2**64 < size + other - 1
            and (first is not second or trips != later)
        }


def direction(distances):
    return "".join("<" if each > 0 else ">" if each < 0 else "=" for each in distances)


def check_addresses(dependences, run, symbols):
    for access, events in run.events.items():
        address, footprint = dependences.address(access), dependences.footprint(access)
        for trips, at in events if address else []:
            moved = sum(_evaluate(step, symbols) * trip for step, trip in zip(address.steps, trips))
            assert (_evaluate(address.start, symbols) + moved - at) % 2**64 == 0
        for _, at in events if footprint else []:
            end = (at - _evaluate(footprint.start, symbols)) % 2**64
            end += access.operands[0].type.width // 8
            assert end <= _evaluate(footprint.length, symbols)


@pytest.mark.parametrize("seed", range(4))
def test_every_overlap_of_a_run_is_predicted(parse, seed):
    rng = random.Random(seed)
    overlaps = compared = listed = 0
    for _ in range(30):
        text = random_nest(rng)
        function = parse(text).functions[0]
        [nest] = LoopInfo.of(function)
        window = rng.choice([0, 0, 3])
        dependences = Dependences(nest, window=window)
        accesses = [each for each in nest.instructions if Is.LOAD_OR_STORE[each.opcode]]
        pairs = list(combinations_with_replacement(accesses, 2))
        answers = [dependences.between(*pair) for pair in pairs]
        compared += sum(found is None or not found.is_confused for found in answers)
        listed += len(answers)
        for sizes in [(5, 2), (2, 3), (rng.randrange(-1, 5), rng.randrange(-2, 5))]:
            try:
                run = Trace(function, BASE, *sizes)
            except Undefined:
                continue
            if not run.fits_one_object:
                continue
            symbols = {wrap(v): getattr(n, "signed", 0) for v, n in run.values.items()}
            check_addresses(dependences, run, symbols)
            for (first, second), found in zip(pairs, answers):
                depth = sum(
                    each.contains(first.block) and each.contains(second.block) for each in nest.nest
                )
                for distances in run.distances(first, second, depth):
                    if window and abs(distances[0]) >= window:
                        continue
                    overlaps += 1
                    assert found and direction(distances) in found.directions, (text, sizes)
                    for distance, (least, most) in zip(distances, found.spans):
                        assert least is None or least <= distance, (text, sizes)
                        assert most is None or distance <= most, (text, sizes)
    assert overlaps > 100
    assert compared > listed / 2


def answer(parse, ends, first, second, sizes=(4, 4), window=0, **options):
    """Of two stores at these byte offsets, in loops from 0 with the counters %ia, %ib and %ic."""
    nest = Nest()
    flags = "" if options.get("flags") == "" else "nsw"

    def body(depth=0):
        if depth < len(ends):
            end = nest.sum(ends[depth]) if isinstance(ends[depth], list) else ends[depth]
            return nest.loop("abc"[depth], 0, end, lambda: body(depth + 1), flags)
        if options.get("only_if"):
            options["only_if"] = nest.emit("icmp ne i64 %ia, %m")
        for terms, size in zip((first, second), sizes):
            nest.access(nest.sum(terms, flags), size, **options)

    body()
    [loop] = LoopInfo.of(parse(nest.text).functions[0])
    stores = [each for each in loop.instructions if Is.LOAD_OR_STORE[each.opcode]]
    found = Dependences(loop, window=window).between(*stores)
    return found and found.spell().removeprefix("distance ").replace(", directions", "")


I, J, K = ["%ia", 4], ["%ib", 4], ["%ic", 4]  # noqa: E741
ROW = ["%ia", 4, "%m"]


@pytest.mark.parametrize(
    ("ends", "first", "second", "expected"),
    [
        (["%n"], [[0]], [[4]], None),  # ZIV
        (["%n"], [I, [12]], [I], "(3) <"),  # Strong SIV
        ([3], [I, [12]], [I], None),
        (["%n"], [I], [I, ["%n", 4]], None),
        (["%n"], [I], [[0]], "(?) < ="),  # Weak zero: only the first trip of the one
        (["%n"], [I], [["%ia", -4], [20]], "(?) < >"),  # Weak crossing, between two trips
        (["%n"], [["%ia", 8]], [["%ia", 16], [4]], None),  # GCD
        ([10, 10], [I, J], [I, J, [80]], None),  # Banerjee
        ([9, 9], [["%ia", 40], J, [40]], [["%ia", 40], J, [4]], "(1, -1) <>"),
        (["%n", "%m"], [ROW, J, [4, "%m"]], [ROW, J], "(1, 0) <="),
        (["%n", [["%m"], [-1]]], [ROW, J, [4, "%m"]], [ROW, J, [4]], "(1, -1) <>"),
        (["%n", "%m"], [ROW, J], [ROW, J, [4]], "(?, ?) => >< >="),  # Past the end of a row
        ([4, "%n", "%m"], *[[[*ROW, "%n"], [*J, "%m"], K]] * 2, "(0, 0, 0) ==="),
    ],
)
def test_textbook_cases(parse, ends, first, second, expected):
    assert answer(parse, ends, first, second) == expected


def test_accesses_of_different_sizes(parse):
    assert answer(parse, ["%n"], [I], [I, [3]], (4, 1)) == "(0) ="
    assert answer(parse, ["%n"], [I], [I, [3]], (4, 2)) == "(?) = >"
    assert answer(parse, ["%n"], [I], [I, [3]], (2, 1)) is None


def test_addresses_that_may_wrap(parse):
    ask = lambda **options: answer(parse, ["%n"], [I, [4]], [I], flags="", **options)  # noqa: E731
    assert ask() == "(1) <"
    assert ask(only_if=True) == "confused"  # The next store may be 2 ** 62 trips later.
    assert ask(only_if=True, window=1024) == "(1) <"
