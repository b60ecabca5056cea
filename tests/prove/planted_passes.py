"""Ten plug-in passes with a classic mistake. Each has a twin, NAME-fixed, that avoids it."""

from imugi import Builder, Flag, Op, Pred, const_int, function_pass


def planted(name):
    def register(edit):
        for is_right in (False, True):

            def run(function, is_right=is_right):
                edit(function, is_right)

            function_pass(f"{name}-fixed" if is_right else name)(run)

    return register


def first(function, opcode):
    return next(each for each in function.instructions if each.opcode == opcode)


@planted("kept-nsw")
def reassociate(function, is_right):
    inner = first(function, Op.ADD)
    outer = inner.users[0]
    builder, flags = Builder(outer), 0 if is_right else Flag.NSW
    rest = builder.binary(Op.ADD, inner.operands[1], outer.operands[1], flags)
    outer.replace_and_erase(builder.binary(Op.ADD, inner.operands[0], rest, flags))


@planted("hoisted-division")
def speculate(function, is_right):
    first(function, Op.MUL if is_right else Op.UDIV).move_before(function.entry.terminator)


@planted("select-to-and")
def flatten(function, is_right):
    select = first(function, Op.SELECT)
    builder, (condition, other, _) = Builder(select), select.operands
    other = builder.freeze(other) if is_right else other
    select.replace_and_erase(builder.binary(Op.AND, condition, other))


@planted("store-over-load")
def sink_store(function, is_right):
    stores = [each for each in function.instructions if each.opcode == Op.STORE]
    stores[0 if is_right else 1].move_before(function.entry.terminator)


@planted("wrong-edge")
def propagate(function, is_right):
    branch = function.entry.terminator
    value, constant = branch.operands[0].operands
    for each in branch.successors[0 if is_right else 1].instructions:
        each.replace_operand(value, constant)


@planted("division-to-shift")
def shift(function, is_right):
    division = first(function, Op.SDIV)
    builder, value = Builder(division), division.operands[0]
    if is_right:
        is_negative = builder.compare(Pred.SLT, value, const_int(value.type, 0))
        value = builder.binary(Op.ADD, value, builder.resize(is_negative, value.type))
    division.replace_and_erase(builder.binary(Op.ASHR, value, const_int(value.type, 1)))


@planted("doubled-undef")
def double(function, is_right):
    product = first(function, Op.MUL)
    builder, value = Builder(product), product.operands[0]
    value = builder.freeze(value) if is_right else value
    product.replace_and_erase(builder.binary(Op.ADD, value, value))


@planted("load-over-call")
def reuse_load(function, is_right):
    loads = [each for each in function.instructions if each.opcode == Op.LOAD]
    loads[2].replace_and_erase(loads[1 if is_right else 0])


@planted("added-zero")
def drop_zero(function, is_right):
    sums = [each for each in function.instructions if each.opcode == Op.FADD]
    chosen = sums[0 if is_right else 1]
    chosen.replace_and_erase(chosen.operands[0])


@planted("late-exit")
def rewrite_exit(function, is_right):
    """Goes wrong only after more trips than the prover follows."""
    test = first(function, Op.ICMP)
    limit = const_int(test.operands[1].type, 19 if is_right else 20)
    test.replace_and_erase(Builder(test).compare(Pred.ULE, test.operands[0], limit))
