"""Building C for a plug-in's target. Clang is told of the RISC-V that is most like it."""

from __future__ import annotations

import re

from imugi.codegen.options import CodegenOptions
from imugi.ir.function import Function
from imugi.ir.layout import DataLayout
from imugi.ir.module import Module
from imugi.ir.types import DOUBLE, FLOAT, I16, I32, I64, PTR
from imugi.isa.custom import add_custom, custom_instructions
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.instructions import Declaration
from imugi.isa.soundness import USUAL_EXTENSIONS
from imugi.isa.standard import instruction_set
from imugi.machine.convention import Convention, Passed
from imugi.machine.target import TargetOptions, added_targets
from imugi.support.errors import InputError
from imugi.targets.riscv.target import RiscV
from imugi.toolchain.request import Request
from imugi.toolchain.target import isa_string_of


class PluginTarget:
    """`-march=NAME+m+c` names it, with features as for `llc -mattr`."""

    def __init__(self, request: Request) -> None:
        self.name, *features = request.last_value("-march=").split("+")
        self.features = [f"+{each}" for each in features]
        named = re.search("32|64", request.triple or request.last_value("-mabi="))
        options = TargetOptions(self.name, int(named[0]) if named else 64)
        options.features, options.abi = self.features, request.last_value("-mabi=")
        self.target = target = added_targets()[self.name](options)
        self.width = target.registers.width
        if options.abi not in ("", target.abi):
            raise InputError(f"target '{self.name}' has the ABI {target.abi}, not {options.abi}")
        usual = TargetOptions(f"riscv{self.width}", self.width)
        usual.features, usual.abi = [f"+{each}" for each in target.extensions], target.abi
        self._usual = RiscV(usual)
        self.march = isa_string_of(self.width, usual.features)
        if _shape(target.data_layout) != _shape(self._usual.data_layout):
            raise InputError(
                f"clang lays data out for RISC-V, and target '{self.name}' does it otherwise",
                detail="Make IR for its layout, and compile that with `imugi llc`.",
            )
        self._misfits: dict[str, str] = {}  # By callee: a caller that passes its arguments oddly.
        self._defined: set[str] = set()

    def configure(self, options: CodegenOptions, module: Module) -> None:
        options.march = self.name
        options.features += self.features
        self._defined |= {each.name for each in module.definitions}
        for function in module.definitions:
            for call in [each for each in function.instructions if each.is_call]:
                callee = call.callee
                if isinstance(callee, Function) and not callee.intrinsic:
                    types = [each.type for each in call.arguments]
                    layout = module.layout.least
                    widths = [(layout.size_in_bits(each), each.is_float) for each in types]
                    fixed = len(callee.arguments)
                    ours = _places(self.target.convention, widths, fixed)
                    if ours != _places(self._usual.convention, widths, fixed):
                        self._misfits.setdefault(callee.name, function.name)

    def check_library_calls(self) -> None:
        """The C library keeps to the psABI, whatever the target's convention is."""
        ours, usual = self.target.convention, self._usual.convention
        hint = "Link with -nostdlib, and a library that is compiled for it."
        spoilt = set(self.target.registers.order) - set(ours.callee_saved)
        is_kept = set(ours.callee_saved) <= set(usual.callee_saved)
        is_alike = ours.arguments[:2] == usual.arguments[:2]
        is_aligned = ours.stack_alignment >= usual.stack_alignment
        if spoilt & set(usual.callee_saved) or not (is_kept and is_alike and is_aligned):
            cause = f"target '{self.name}' does not have the calling convention of the C library"
            raise InputError(cause, detail=hint)
        for callee, caller in self._misfits.items():
            if callee not in self._defined and not callee.startswith("__riscv_"):
                cause = f"target '{self.name}' passes the arguments of '{callee}', in '{caller}',"
                raise InputError(f"{cause} where the C library does not look", detail=hint)

    def own_instructions(self) -> list[Declaration]:
        """Those whose encodings RISC-V does not have."""
        decoders = [
            InstructionDecoder(
                instruction_set(self.width, [*USUAL_EXTENSIONS, *self.target.extensions])
            ),
            InstructionDecoder(custom_instructions(self.width)),
        ]
        return [
            each
            for each in self.target.isa.declarations.values()
            if each.encoding is not None and not each.extension
            if not any(decoder.decode(each.encoding.bits) for decoder in decoders)
        ]

    def teach_simulator(self) -> None:
        for each in self.own_instructions():
            add_custom(each, self.width)


def adopt_plugin_target(request: Request) -> PluginTarget | None:
    """If `-march` names one, the request is changed to what clang should see."""
    if request.last_value("-march=").partition("+")[0] not in added_targets():
        return None
    own = PluginTarget(request)
    if request.uses_lto:
        raise InputError(f"-flto is not supported for a plug-in's target, such as '{own.name}'")
    kept = [each for each in request.front_end_groups if not each[0].startswith("-march=")]
    request.front_end_groups = [*kept, [f"-march={own.march}"], [f"-mabi={own.target.abi}"]]
    return own


def _shape(text: str) -> list[int]:
    layout = DataLayout(text)
    types = (I16, I32, I64, FLOAT, DOUBLE, PTR)
    return [layout.big_endian, *[layout.alignment_of(each) for each in types]]


def _places(convention: Convention, widths: list[tuple[int, bool]], fixed: int) -> list[object]:
    values = [Passed(*each) for each in widths]
    for each in values[fixed:]:
        each.is_variadic = True
    convention.assign(values)
    return [(each.registers, each.float_register, each.offset, each.is_indirect) for each in values]
