"""Modules that stress one dimension each. Every generator takes a size and yields lines of IR."""

import random

HEADER = """target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"
declare void @use(i64)
declare i64 @get(i64)"""


def long_block(n):
    chance = random.Random(1)
    yield "define i64 @f(i64 %v0, i64 %v1) {"
    for i in range(2, n + 2):
        earlier = chance.randrange(max(0, i - 12), max(1, i - 2))
        yield f"%v{i} = {('add', 'xor', 'mul', 'sub')[i % 4]} i64 %v{i - 1}, %v{earlier}"
    yield f"ret i64 %v{n + 1}\n}}"


def memory_block(n):
    yield "define void @f(ptr %p, ptr %q) {"
    for i in range(n):
        yield f"%a{i} = getelementptr i64, ptr %p, i64 {i}"
        yield f"%b{i} = getelementptr i64, ptr %q, i64 {i}"
        yield f"%l{i} = load i64, ptr %a{i}\n%m{i} = add i64 %l{i}, {i + 1}"
        yield f"store i64 %m{i}, ptr %b{i}"
    yield "ret void\n}"


def live_values(n):
    yield "define void @f() {"
    yield from (f"%v{i} = call i64 @get(i64 {i})" for i in range(n))
    yield from (f"call void @use(i64 %v{i})" for i in range(n))
    yield "ret void\n}"


def early_exits(n):
    yield "define i64 @f(i64 %x) {\nbr label %b0"
    for i in range(n):
        yield f"b{i}:\n%v{i} = call i64 @get(i64 {i})\n%c{i} = icmp eq i64 %v{i}, 0"
        yield f"br i1 %c{i}, label %out, label %b{i + 1}"
    yield f"b{n}:\nret i64 %x\nout:\nret i64 0\n}}"


def conditions_on_one_value(n):
    yield "define i64 @f(i64 %x) {\nbr label %b0"
    for i in range(n):
        yield f"b{i}:\ncall void @use(i64 {i})\n%c{i} = icmp eq i64 %x, {i * 7 + 3}"
        yield f"br i1 %c{i}, label %out, label %b{i + 1}"
    yield f"b{n}:\nret i64 %x\nout:\nret i64 0\n}}"


def diamonds(n):
    yield "define i64 @f(i64 %v0) {\nbr label %b0\nb0:"
    for i in range(n):
        yield f"%c{i} = icmp ult i64 %v{i}, {i + 9}\nbr i1 %c{i}, label %t{i}, label %b{i + 1}"
        yield f"t{i}:\n%g{i} = call i64 @get(i64 %v{i})\nbr label %b{i + 1}"
        yield f"b{i + 1}:\n%v{i + 1} = phi i64 [%g{i}, %t{i}], [%v{i}, %b{i}]"
    yield f"ret i64 %v{n}\n}}"


def sparse_switch(n):
    keys = random.Random(1).sample(range(1 << 31), n)
    yield "define i64 @f(i64 %x) {\nentry:\nswitch i64 %x, label %out ["
    yield from (f"i64 {key}, label %b{i}" for i, key in enumerate(keys))
    yield "]"
    for i in range(n):
        yield f"b{i}:\n%v{i} = call i64 @get(i64 {i})"
        yield f"%w{i} = {('add', 'xor', 'mul')[i % 3]} i64 %v{i}, {i + 2}\nbr label %out"
    yield "out:\n%r = phi i64 [0, %entry]" + "".join(f", [%w{i}, %b{i}]" for i in range(n))
    yield "ret i64 %r\n}"


def loop_nest(n):
    yield "define void @f(i64 %n) {\nh0:\nbr label %h1"
    for i in range(1, n + 1):
        yield f"h{i}:\n%i{i} = phi i64 [0, %h{i - 1}], [%n{i}, %l{i}]\ncall void @use(i64 %i{i})"
        yield f"br label %h{i + 1}" if i < n else f"br label %l{n}"
    for i in range(n, 0, -1):
        yield f"l{i}:\n%n{i} = add nsw i64 %i{i}, 1\n%c{i} = icmp slt i64 %n{i}, %n"
        yield f"br i1 %c{i}, label %h{i}, label %l{i - 1}"
    yield "l0:\nret void\n}"


def irreducible(n):
    chance = random.Random(1)
    yield "define i64 @f(i64 %x) {\n%s = alloca i64\nstore i64 %x, ptr %s\nbr label %b0"
    for i in range(n):
        yield f"b{i}:\n%l{i} = load i64, ptr %s\n%v{i} = call i64 @get(i64 %l{i})"
        yield f"%a{i} = add i64 %v{i}, %l{i}\nstore i64 %a{i}, ptr %s"
        yield f"%c{i} = icmp ult i64 %v{i}, {i + 2}"
        yield f"br i1 %c{i}, label %b{chance.randrange(n)}, label %b{i + 1}"
    yield f"b{n}:\nret i64 0\n}}"


def call_chain(n):
    yield "define i64 @f0(i64 %x) {\nret i64 %x\n}"
    for i in range(1, n):
        yield f"define i64 @f{i}(i64 %x) {{\n%a = call i64 @get(i64 %x)"
        yield f"%b = call i64 @f{i - 1}(i64 %a)"
        yield f"%c = add i64 %b, {i}\nret i64 %c\n}}"


def table(n):
    chance = random.Random(1)
    numbers = ", ".join(f"i32 {chance.getrandbits(31)}" for _ in range(n))
    yield f"@g = constant [{n} x i32] [{numbers}]"


def array_value(n):
    yield f"define void @f(ptr %p, ptr %q) {{\n%v = load [{n} x i64], ptr %p"
    yield f"store [{n} x i64] %v, ptr %q\nret void\n}}"


# Sizes about as large as real programs reach; each is also run at ten times the size.
GROWING = {
    long_block: 10_000,
    memory_block: 2000,
    live_values: 1000,
    early_exits: 2000,
    conditions_on_one_value: 2000,
    diamonds: 2000,
    sparse_switch: 1000,
    loop_nest: 30,
    irreducible: 1000,
    call_chain: 1000,
    table: 100_000,
    array_value: 1000,
}
