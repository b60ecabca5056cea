"""Optimises the whole program, just before the linker runs.

An object made with `-flto` is an ordinary one, with its IR in a section of its own. So `ar` can
index it, and any linker can link it, with no plug-in. It also means that there is always a safe
choice: an object that cannot be joined is linked as the machine code that it holds.

`inputs.py` reads what the linker will read, and `plan.py` chooses the units to join. Here they are
joined, all that nothing outside mentions is made internal, and the usual passes and the back end
run. The new object takes the place of the old ones on the linker's command line.

The passes and the back end may add a call, as of `puts` for `printf`, when its definition has been
dropped already. That shows in the new object's symbols, and the work is done again with it kept.
"""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass

from imugi.analysis.global_uses import globals_held_by
from imugi.analysis.library import is_runtime_routine
from imugi.codegen.emit.symbols import spell_symbol
from imugi.driver.compile import compile_module
from imugi.driver.files import parse_module, write_output
from imugi.driver.hooks import HOOKS
from imugi.driver.manager import Observer, run_pipeline
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.module import Module
from imugi.linker.join import link_modules
from imugi.passes.ipo.internalize import internalize
from imugi.support.context import Context, current_context
from imugi.support.terminal import PROGRESS
from imugi.support.trace import warn
from imugi.toolchain.lto.inputs import LinkInputs
from imugi.toolchain.lto.objects import ElfImage
from imugi.toolchain.lto.plan import JOINED_NAME, LtoPlan, LtoUnit
from imugi.toolchain.platform import Platform

# A group runs the passes of its last level here. Each function's `optnone`, `optsize` or `minsize`
# still holds it to its own.
_LEVELS = ["O0", "Og", "O1", "Oz", "Os", "O2", "O3"]
_KEPT_LINKAGES = {"linkonce": "weak", "linkonce_odr": "weak_odr"}


@dataclass
class LinkTimeOptimiser:
    platform: Platform
    plugins: list[str]
    jobs: int
    observers: list[Observer]
    output: str
    scratch: str
    reports_instructions: bool = False

    def run(self, items: list[str]) -> list[str]:
        """The items for the linker, with joined objects in place of their units."""
        words = _taken_apart(items)
        bare = [word.removeprefix("-Wl,") if word != "-Xlinker" else "--" for word in words]
        whole = self.platform.linker_line(items, self.scratch)
        inputs = LinkInputs(bare, whole)
        if inputs.unreadable:
            warn(f"nothing is optimised at link time: {inputs.unreadable}")
            return items
        plan = LtoPlan(inputs, self.plugins)
        self._report(plan)
        if not plan.groups:
            return items
        return self._replaced(words, plan, self._compile_all(plan))

    def _report(self, plan: LtoPlan) -> None:
        lines = [f"{file.name} is not joined: {cause}" for file, cause in plan.left_out]
        for line in lines:
            if line.endswith("plug-ins"):
                warn(f"{line} or options of theirs than this link has")
        lines += ["joining " + " ".join([each.file.name for each in g]) for g in plan.groups]
        lines += [f"every symbol is kept: {plan.inputs.unknown}"] if plan.inputs.unknown else []
        for line in lines if self.platform.request.is_verbose else []:
            print(f"imugi: {line}", file=sys.stderr)

    def _compile_all(self, plan: LtoPlan) -> list[bytes]:
        late: set[str] = set()
        while True:
            objects = [self._compile(plan, group, late) for group in plan.groups]
            images = [ElfImage(each) for each in objects]
            called = late.union(*[each.needed for each in images])
            for group, image in zip(plan.groups, images):
                lost = set().union(*[unit.file.image.defined for unit in group]) - image.defined
                if lost & plan.outside_names(group, called) - plan.outside_names(group, late):
                    break
            else:
                return objects
            late = called

    def _compile(self, plan: LtoPlan, group: list[LtoUnit], late: set[str]) -> bytes:
        module = link_modules([parse_module(each.bitcode, each.file.name) for each in group])
        module.path = module.source_filename = JOINED_NAME
        needed = set[str]().union(*[unit.file.image.needed for unit in group])
        # One unit's assembly must not find another's `static` where it meant a global.
        for name in sorted(needed.union(*[unit.record.named for unit in group])):
            if name in module.symbols and module.symbols[name].is_local:
                module.rename(module.symbols[name], module.unique_name(name))
        _hide(module, plan, plan.outside_names(group, late))
        needed.difference_update(*[unit.file.image.defined for unit in group])
        leader = max([unit.record for unit in group], key=lambda each: _LEVELS.index(each.level))
        with Context(current_context()):
            HOOKS.current.clear()  # The plug-ins' passes ran when each unit was compiled.
            run_pipeline(module, f"globaldce,default<{leader.level}>", self.jobs, self.observers)
        options = leader.codegen_options()
        options.reports_instructions = self.reports_instructions
        for unit in group:  # Only a unit that has pragmas says how to report on them.
            if level := unit.record.options["warning_levels"].get("pass-failed"):
                options.warning_levels = {"pass-failed": level} | options.warning_levels
        if any(unit.record.options["stack_usage_file"] for unit in group):
            number = plan.groups.index(group)
            options.stack_usage_file = f"{self.output}.lto{number or ''}.su"
        module.assembly = _former_needs(needed, plan)
        try:
            return compile_module(module, options, self.jobs)
        finally:
            PROGRESS.erase()

    def _replaced(self, words: list[str], plan: LtoPlan, objects: list[bytes]) -> list[str]:
        places = [[word] for word in words]
        joined = {unit.file for group in plan.groups for unit in group}
        # An archive can stay, since nothing needs its joined members now; unless all are taken.
        emptied = {each.position for each in joined if not each.is_lazy}
        for position in emptied:
            places[position] = []
            if words[position] == "-l" or words[position] in ("-Wl,-l", "-Wl,--library"):
                places[position + 1] = []
        for number, file in enumerate(plan.inputs.files):
            if file.position in emptied and file.member and file not in joined:
                name = os.path.basename(file.member)
                places[file.position].append(self._save(f"member{number}", name, file.image.data))
        for number, (group, code) in reversed(list(enumerate(zip(plan.groups, objects)))):
            places[group[0].file.position].insert(0, self._save(f"lto{number}", JOINED_NAME, code))
        return _put_together([word for place in places for word in place])

    def _save(self, folder: str, name: str, data: bytes) -> str:
        os.mkdir(os.path.join(self.scratch, folder))
        path = os.path.join(self.scratch, folder, name)
        write_output(path, data)
        return path


def _taken_apart(items: list[str]) -> list[str]:
    """One word of the linker's in each item, but for a value with a comma."""
    words: list[str] = []
    for before, item in zip(["", *items], items):
        if before == "-Xlinker" and "," not in item:
            words[-1] = f"-Wl,{item}"
        elif item.startswith("-Wl,"):
            words += [f"-Wl,{part}" for part in item.split(",")[1:]]
        else:
            words.append(item)
    return words


def _put_together(words: list[str]) -> list[str]:
    """Zig wants a flag and its value in one `-Wl,`."""
    items: list[str] = []
    for word in words:
        if items and word.startswith("-Wl,") and items[-1].startswith("-Wl,"):
            items[-1] += word.removeprefix("-Wl")
        else:
            items.append(word)
    return items


def _hide(module: Module, plan: LtoPlan, outside: set[str]) -> None:
    marked = module.symbols.get("llvm.compiler.used")
    used = set(globals_held_by(marked) if marked else [])

    def is_seen(symbol: Global) -> bool:
        name = symbol.name.removeprefix("\1")
        is_exported = plan.inputs.exports and symbol.visibility != "hidden"
        # The linker may gather a section into a table, which names none of its entries.
        is_placed = bool(symbol.section) or _has_section_pragma(symbol)
        if plan.inputs.unknown or is_exported or is_placed or symbol in used:
            return True
        if symbol.thread_local and f"__emutls_v.{name}" in outside:
            return True
        return name in outside or name != symbol.name or plan.is_asked_for(name)

    for symbol in module.globals:
        if is_seen(symbol):
            symbol.linkage = _KEPT_LINKAGES.get(symbol.linkage, symbol.linkage)
        if isinstance(symbol, Function) and (symbol.name in plan.placed or symbol.section):
            # A function that is placed in RAM must not be copied into flash.
            own = symbol.attributes.function.without(["alwaysinline"]).adding("noinline")
            symbol.attributes = symbol.attributes.with_function(own)
    internalize(module, is_seen)


def _has_section_pragma(symbol: Global) -> bool:
    if isinstance(symbol, Function):
        return symbol.has_attribute('"implicit-section-name')
    return isinstance(symbol, GlobalVariable) and bool(symbol.attributes.attributes)


def _former_needs(needed: set[str], plan: LtoPlan) -> str:
    """Assembly that names what the units needed, so that the same members are taken from archives.

    A member that only dead code calls may still hold a constructor, or replace a weak definition.
    """
    names = [name for name in sorted(needed) if plan.is_in_archive(name)]
    names = [
        name for name in names if not (is_runtime_routine(name) or name.startswith("__riscv_"))
    ]
    return "".join([f"\t.globl\t{spell_symbol(name)}\n" for name in names])
