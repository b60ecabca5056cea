"""Runs inside gdb: stops at each row of one source's line table, and notes the variables shown.

`SETTINGS` must be defined first: the source's name, how many frames to look at, how often to stop
at one address, and the file to write.
"""

import json
import re

import gdb

SOURCE, FRAMES, MOST_HITS, OUTPUT = SETTINGS  # noqa: F821
MOST_ELEMENTS = 6
stops = []
cut_short = set()


def flatten(name, value, found):
    """Each scalar, as text. A pointer goes by its symbol, since addresses differ between builds."""
    type = value.type.strip_typedefs()
    if type.code == gdb.TYPE_CODE_STRUCT:
        for field in type.fields():
            flatten(f"{name}.{field.name}", value[field], found)
    elif type.code == gdb.TYPE_CODE_ARRAY:
        for index in range(min(type.range()[1] + 1, MOST_ELEMENTS)):
            flatten(f"{name}[{index}]", value[index], found)
    elif value.is_optimized_out:
        found[name] = None
    elif type.code == gdb.TYPE_CODE_PTR:
        symbol = re.match(r"0x\w+ (<\w+(\+\d+)?>)", value.format_string(max_elements=1))
        unset = int(value) & 0xFFFFFFFF == 0xAAAAAAAA
        found[name] = "unset" if unset else symbol[1] if symbol else str(int(value) != 0)
    elif type.code == gdb.TYPE_CODE_FLT:
        found[name] = "unset" if float(value) != float(value) else repr(float(value))
    elif type.code != gdb.TYPE_CODE_UNION:
        digits = f"{int(value) % 256**type.sizeof:0{2 * type.sizeof}x}"
        found[name] = "unset" if set(digits) == {"a"} else str(int(value))


def variables(frame, line, is_caller):
    """A caller's aggregates in memory are left out: the callee may be writing them."""
    found = {}
    block = frame.block()
    while True:
        for symbol in block:
            is_local = symbol.is_argument or symbol.is_variable
            if is_local and 0 < symbol.line < line and symbol.addr_class != gdb.SYMBOL_LOC_STATIC:
                value = symbol.value(frame)
                is_scalar = value.type.strip_typedefs().is_scalar
                if is_scalar or not is_caller or value.address is None:
                    flatten(f"{symbol.name}:{symbol.line}", value, found)
        if block.function is not None:
            return found
        block = block.superblock


class Row(gdb.Breakpoint):
    hits = 0

    def stop(self):
        frame = gdb.newest_frame()
        self.hits += 1
        if self.hits > MOST_HITS:
            cut_short.add(frame.find_sal().line)
            return True
        for depth in range(FRAMES):
            place = frame.find_sal()
            if place.symtab is None or not place.symtab.filename.endswith(SOURCE):
                break
            start = gdb.find_pc_line(int(frame.function().value().address))
            if frame.type() == gdb.INLINE_FRAME or start.line != place.line:  # Not in the prologue.
                stops.append((place.line, variables(frame, place.line, depth > 0)))
            frame = frame.older()
            if frame is None:
                break
        return False


table = gdb.decode_line("main")[1][0].symtab.linetable()
gdb.execute("set breakpoint always-inserted on")
gdb.execute("set trust-readonly-sections on")
rows = {pc: Row(f"*{pc}", internal=True) for pc in {each.pc for each in table if each.line}}
while gdb.selected_inferior().pid:
    gdb.execute("continue", to_string=True)
    if gdb.selected_inferior().pid:
        row = rows.pop(gdb.newest_frame().pc())
        assert row.hits > MOST_HITS, f"gdb could not read the variables at {row.location}"
        row.delete()
with open(OUTPUT, "w") as file:
    json.dump([stops, sorted(cut_short)], file)
