"""Generated signatures with vectors, called from Imugi's code into LLVM's and back."""

import random
import subprocess

import pytest
from backend_tools import compiled

from imugi.simulate.library import Library

TUPLE = 'target("riscv.vector.tuple", <vscale x {} x i8>, {})'
# Each with its bytes: those that are fixed, and those for each `vscale`.
TYPES = {
    **{"i32": (4, 0), "i64": (8, 0), "double": (8, 0), "<vscale x 1 x i8>": (0, 1)},
    **{f"<vscale x {n} x i32>": (0, 4 * n) for n in (2, 4, 8, 16, 32)},
    **{f"<vscale x {n} x i1>": (0, n // 8) for n in (8, 64)},
    **{TUPLE.format(n, count): (0, n * count) for n, count in [(8, 3), (16, 3), (32, 2), (8, 7)]},
    **{f"<{n} x i16>": (2 * n, 0) for n in (2, 3, 8, 32, 64, 128)},
    **{"<16 x i1>": (2, 0), "<2 x i8>": (2, 0), "<4 x double>": (32, 0), "<64 x float>": (256, 0)},
}
# Fixed vectors that are passed in another form, with some extensions or with any.
ODD_TYPES = {
    f"<{count} x {element}>": (count * bits // 8, 0)
    for element, bits, counts in [
        *[("i7", 7, [3, 8]), ("i12", 12, [1, 2]), ("i24", 24, [4]), ("i1", 1, [136])],
        *[("i64", 64, [1, 2, 3]), ("i65", 65, [2]), ("i128", 128, [1, 2]), ("i32", 32, [4, 35])],
        *[("half", 16, [1, 2, 4]), ("bfloat", 16, [2, 4]), ("float", 32, [2, 4])],
        *[("double", 64, [1, 2, 4]), ("fp128", 128, [2])],
    ]
    for count in counts
}
STRIDE, COUNT, MOST = 1024, 9, 20
GIVEN, TAKEN = 0x40000000, 0x50000000


def transfers(types, start, name, is_load):
    """The stores are volatile since LLVM aborts on trying to merge that of a tuple."""
    lines = []
    for n, type in enumerate(types):
        place = f"ptr inttoptr (i32 {(GIVEN if is_load else TAKEN) + STRIDE * (start + n)} to ptr)"
        lines.append(
            f"%{name}{n} = load {type}, {place}"
            if is_load
            else f"store volatile {type} %{name}{n}, {place}"
        )
    return lines


def usual_signatures(chance):
    for number in range(COUNT):
        types = chance.choices(list(TYPES), k=chance.randint(1, MOST))
        # LLVM aborts on a tuple whose address would go on the stack.
        types[4:] = [each for each in types[4:] if "tuple" not in each]
        results = chance.choices(list(TYPES), k=1)
        if number % 3 == 0:
            results = chance.choices([each for each in TYPES if not TYPES[each][1]], k=3)
        elif number % 3 == 1:
            # LLVM also aborts on scalable results that do not fit in registers.
            results = [f"<vscale x {chance.choice([2, 4, 8])} x i32>"] * chance.randint(2, 4)
        yield types, results


def odd_signatures(chance):
    """Each type is once a result, and twice an argument."""
    names = list(ODD_TYPES)
    others = zip(chance.sample(names, len(names)), chance.sample(names, len(names)))
    for result, (first, second) in zip(names, others):
        yield [first, *["i32"] * chance.choice([0, 1, 6, 9]), second, "i32"], [result]


def generate(chance, chosen):
    """Each value goes from its place among the given ones, through a call, to the taken ones."""
    callees, callers, signatures = [], [], []
    for number, (types, results) in enumerate(chosen):
        result = results[0] if len(results) == 1 else f"{{ {', '.join(results)} }}"
        convention = chance.choice(["", "riscv_vector_cc"])
        head = f"{convention} {result} @f{number}"
        head += f"({', '.join(f'{each} %a{n}' for n, each in enumerate(types))})"
        body = transfers(types, 0, "a", False) + transfers(results, MOST, "r", True)
        calling, whole = [*transfers(types, 0, "a", True), f"%r0 = call {head}"], "%r0"
        if len(results) > 1:
            calling[-1], whole = f"%whole = call {head}", "poison"
            for n, each in enumerate(results):
                body.append(f"%w{n} = insertvalue {result} {whole}, {each} %r{n}, {n}")
                calling.append(f"%r{n} = extractvalue {result} %whole, {n}")
                whole = f"%w{n}"
        calling += transfers(results, MOST, "r", False)
        callees += [f"define {head} {{", *body, f"ret {result} {whole}", "}"]
        callers += [f"declare {head}", f"define void @call{number}() {{", *calling, "ret void", "}"]
        signatures.append({**dict(enumerate(types)), **dict(enumerate(results, MOST))})
    return "\n".join(callees), "\n".join(callers), signatures


@pytest.mark.parametrize("width", [32, 64])
def test_vectors_cross_between_the_compilers(width):
    chance = random.Random(width)
    cross(chance, usual_signatures(chance), width, "m v", "d")


@pytest.mark.parametrize(
    ("width", "features", "floats"), [(64, "m f d v", "d"), (32, "m f zfhmin zve32x zvl128b", "f")]
)
def test_odd_fixed_vectors_cross_between_the_compilers(width, features, floats):
    chance = random.Random(width)
    cross(chance, odd_signatures(chance), width, features, floats)


def cross(chance, chosen, width, features, floats):
    *texts, signatures = generate(chance, chosen)
    abi = ("lp64" if width == 64 else "ilp32") + floats
    ours = [compiled(each, width, features, filetype="obj", abi=abi) for each in texts]
    command = f"llc-22 -mtriple=riscv{width} -target-abi={abi} -filetype=obj".split()
    command += [f"-mattr=+{each}" for each in features.split()]
    theirs = [subprocess.check_output(command, input=each.encode()) for each in texts]
    given = chance.randbytes(STRIDE * (MOST + 4))
    for objects, length in [((ours[0], theirs[1]), 128), ((theirs[0], ours[1]), 512)]:
        library = Library(*objects, vector_length=length, is_harsh=True)
        processor = library.processor
        for address in (GIVEN, TAKEN):
            processor.map(address, len(given))
        processor.write(GIVEN, given)
        for number, signature in enumerate(signatures):
            processor.write(TAKEN, bytes(len(given)))
            library.call(f"call{number}")
            for index, type in signature.items():
                fixed, scalable = TYPES.get(type) or ODD_TYPES[type]
                size = fixed + scalable * length // 64
                taken = processor.read(TAKEN + STRIDE * index, size)
                assert taken == given[STRIDE * index :][:size], (length, index, signature)
