"""Which machine a module is for, and which each of its functions is for.

The module's machine is what every function may count on. It gives the object its ISA, and module
assembly its instructions. A function may have more, or less, and is then marked in the assembly.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.symbols import flag_text
from imugi.codegen.machine import Machine
from imugi.codegen.messages import error_in
from imugi.codegen.options import CodegenOptions
from imugi.codegen.vetting import Vetter
from imugi.cores.extensions import (
    VERSIONS,
    apply_features,
    canonical_extensions,
    feature_words,
    isa_words,
)
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode, MDString
from imugi.ir.module import Module
from imugi.machine.target import TargetOptions, known_targets
from imugi.support.errors import InputError
from imugi.support.loading import load_module
from imugi.support.names import did_you_mean
from imugi.support.trace import warn

_BUILT_IN: Final = {
    **dict.fromkeys(["riscv32", "riscv64"], "imugi.targets.riscv.target"),
    **dict.fromkeys(["myriscvx", "myriscvx32", "myriscvx64"], "imugi.targets.myriscvx"),
}
_CODE_MODELS: Final = {
    **{"medlow": "small", "medany": "medium"},
    **{"1": "small", "2": "kernel", "3": "medium", "4": "large"},
}
_ABI_FEATURES: Final = {"e": ["+e"], "f": ["+f"], "d": ["+d"]}


def _target_name(module: Module, options: CodegenOptions) -> str:
    name = options.march or (options.triple or module.triple).partition("-")[0]
    if not options.march and name.startswith(("riscv32", "riscv64")) and not name.endswith("be"):
        name = name[:7]  # rustc's triples go on to name extensions.
    if name not in known_targets() and name in _BUILT_IN:
        load_module(_BUILT_IN[name])
    if name in known_targets():
        return name
    if options.march:
        known = list(dict.fromkeys([*_BUILT_IN, *known_targets()]))
        raise InputError(
            f"unknown target '{name}'{did_you_mean(name, known)}",
            detail=f"Targets: {', '.join(known)}",
        )
    what = (
        f"the target triple is '{options.triple or module.triple}'"
        if name
        else "the module has no target triple"
    )
    raise InputError(
        f"{what}, and Imugi compiles only for RISC-V",
        module.path,
        detail="Make the IR with clang --target=riscv64-linux-gnu, or pass -mtriple=riscv64.",
    )


def _check_processor(name: str) -> None:
    """A core that only Imugi knows gives timings, and no extensions."""
    from imugi.cores.choose import is_own_core
    from imugi.targets.riscv.processors import CPUS

    if name not in CPUS and not is_own_core(name):
        raise InputError(f"unknown processor '{name}'{did_you_mean(name, list(CPUS))}")


@final
class Machines:
    def __init__(
        self, module: Module, functions: list[Function], options: CodegenOptions, vetter: Vetter
    ) -> None:
        self._module = module
        self._options = options
        self._vetter = vetter
        self._name = _target_name(module, options)
        if options.cpu and self._name in _BUILT_IN:  # A plug-in's target may have its own.
            _check_processor(options.cpu)
        self._pointer_width = module.layout.pointer_width()
        self._abi = options.abi or (flag_text(module, "target-abi") if self._is_own() else "")
        self._made: dict[tuple[str, str, int, int], Machine] = {}
        self._main_wish = self._common_wish(functions)
        # Where all functions have the same bounds on VLEN, one machine will do.
        lengths = {_lengths(each) for each in functions}
        least, greatest = lengths.pop() if len(lengths) == 1 else (0, 0)
        self._by_function: dict[Function, Machine] = {}
        self.main = self._make(self._main_wish, least, greatest)
        self._abi = self.main.target.abi
        for function in functions:
            self._by_function[function] = self._make_for(function)

    def of(self, function: Function) -> Machine:
        return self._by_function[function]

    def has_landing_pads(self) -> bool:
        return any([each.target.has_landing_pads for each in self._made.values()])

    def has_vectors(self) -> bool:
        return any([each.target.vectors is not None for each in self._made.values()])

    def _is_own(self) -> bool:
        """Do the module's features speak of this kind of machine?"""
        return not self._module.triple or self._module.triple.startswith(("riscv", self._name))

    def _wish(self, function: Function) -> tuple[str, str]:
        if not self._is_own():
            return "", ""
        attributes = function.attributes.function
        return attributes.string("target-cpu") or "", attributes.string("target-features") or ""

    def _make_for(self, function: Function) -> Machine:
        wish = self._wish(function)
        if wish == ("", ""):
            wish = self._main_wish
        least, greatest = _lengths(function)
        try:
            found = self._made.get((wish[0], wish[1], least, greatest))
            return found or self._make(wish, least, greatest)
        except InputError as error:
            raise error_in(function, error) from None

    def _common_wish(self, functions: list[Function]) -> tuple[str, str]:
        wishes = list(dict.fromkeys([self._wish(each) for each in functions]))
        stated = self._stated_extensions()
        if stated or flag_text(self._module, "target-abi"):
            # A front end leaves the helpers that it makes up without features.
            wishes = [each for each in wishes if each[1]] or wishes
        if len(wishes) == 1 and not stated and wishes[0][1]:
            return wishes[0]
        cpus = {cpu for cpu, _ in wishes}
        cpu = cpus.pop() if len(cpus) == 1 else ""
        lists = [apply_features(feature_words(features)) for _, features in wishes]
        common = [each for each in lists[0] if all([each in own for own in lists])] if lists else []
        if stated:
            common = stated + [each for each in common if each not in VERSIONS]
            width = self._pointer_width
            extensions = canonical_extensions(width, common)
            for wish, own in zip(wishes, lists):  # One of them will do, and each costs time.
                if all([each in common for each in own if each not in VERSIONS]) and wish[1]:
                    if wish[0] == cpu and canonical_extensions(width, own) == extensions:
                        return wish
            cpu = ""
        features = [f"+{each}" for each in common if each != "i"]
        if not stated and not self._options.abi and not any([each[1] for each in wishes]):
            features += _ABI_FEATURES.get(self._abi[-1:], [])
        return cpu, ",".join(features)

    def _stated_extensions(self) -> list[str]:
        """Those of the flag `riscv-isa`, which has a string for each module that was linked in."""
        node = self._module.flag_metadata("riscv-isa") if self._is_own() else None
        strings = node.operands if isinstance(node, MDNode) else []
        return [
            word for each in strings if isinstance(each, MDString) for word in isa_words(each.text)
        ]

    def _make(self, wish: tuple[str, str], least: int, greatest: int) -> Machine:
        module = self._module
        options = self._options
        made = TargetOptions(self._name, self._pointer_width)
        made.triple = options.triple or module.triple
        made.cpu = options.cpu or wish[0]
        made.features = feature_words(wish[1]) + options.features
        made.least_vector_bits = options.least_vector_bits or least
        made.greatest_vector_bits = options.greatest_vector_bits or greatest
        made.abi = self._abi
        made.is_pic = options.relocation_model == "pic" or (
            not options.relocation_model and module.flag("PIC Level") != 0
        )
        model = options.code_model or str(module.flag("Code Model") or 1)
        made.code_model = _CODE_MODELS.get(model, model)
        if self._name in _BUILT_IN:  # A plug-in's target may have features of its own.
            self._vetter.check_features(made.features)
        target = known_targets()[self._name](made)
        if module.flag("cf-protection-branch") or "zicfilp" in target.extensions:
            target.use_landing_pads()
        machine = self._made[wish[0], wish[1], least, greatest] = Machine(target)
        return machine

    def fit_module(self) -> None:
        """Gives the module the machine's layout, if what it has built in allows that."""
        module = self._module
        machine = self.main
        triple = module.triple
        is_other_family = not self._is_own() and not triple.startswith(machine.target.architecture)
        is_other_width = self._pointer_width != machine.width
        if is_other_family or (triple and is_other_width):
            from imugi.codegen.foreign import adopt_foreign_module

            adopt_foreign_module(module, machine.layout, is_other_family)
        elif module.layout.big_endian and not self._options.triple:
            raise InputError("the module is for a big-endian machine", module.path)
        if triple and not triple.startswith(machine.target.architecture):
            if not self._options.triple:
                warn(f"the module is for '{triple}', but is compiled for {self._name}")
        if (triple or module.layout.text) and is_other_width:
            warn(
                f"the module has {self._pointer_width}-bit pointers, but {self._name} has"
                f" {machine.width}-bit ones, so sizes that the front end worked out are wrong"
            )
        module.layout = machine.layout


def _lengths(function: Function) -> tuple[int, int]:
    if not function.has_attribute("vscale_range"):
        return 0, 0
    from imugi.ir.vector_limits import stated_lengths

    return stated_lengths(function)
