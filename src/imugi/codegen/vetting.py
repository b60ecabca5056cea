"""Refuses, by name, what a module asks for and the back end would not do."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen import understood
from imugi.codegen.messages import error_in
from imugi.cores.extensions import PROFILES, VERSIONS, feature_name
from imugi.ir.attributes import Attribute, AttributeList, AttributeSet
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDString, MDValue
from imugi.ir.module import Module
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_ATTRIBUTES: Final = frozenset(understood.CARRIED_OUT_ATTRIBUTES + understood.HARMLESS_ATTRIBUTES)
_METADATA: Final = understood.CARRIED_OUT_METADATA + understood.HARMLESS_METADATA
_LISTS_OF_GLOBALS: Final = (
    "llvm.used llvm.compiler.used llvm.global_ctors llvm.global_dtors".split()
)


def _refusal(kind: str, name: str, hint: str = "") -> InputError:
    flag = understood.CLANG_FLAGS.get(name)
    detail = "" if flag is None else f"It comes from clang's {flag}."
    return InputError(f"{kind} '{name}' is not supported{hint}", detail=detail)


@final
class Vetter:
    """`harmless` has the names that the user vouches for."""

    def __init__(self, module: Module, harmless: list[str]) -> None:
        self.module = module
        self.harmless = harmless
        self._passed: set[AttributeList] = set()

    def check_module(self) -> None:
        """All but the bodies of functions."""
        module = self.module
        for symbol in module.globals:
            try:
                self._check_symbol(symbol)
            except InputError as error:
                raise error_in(symbol, error) from None
        try:
            self._check_flags()
            known = understood.CARRIED_OUT_LISTS + understood.HARMLESS_LISTS
            for name in module.named_metadata:
                if name.startswith("llvm.") and not name.startswith(understood.NAMED_REGISTER):
                    if name[5:] not in known and name not in self.harmless:
                        raise _refusal("the named metadata", name)
        except InputError as error:
            raise InputError(error.message, module.path, detail=error.detail) from None

    def check_call(self, call: Instruction) -> None:
        if call.attributes not in self._passed:
            self._check_attributes(call.attributes)
        for tag, _ in call.details.bundles:
            known = understood.CARRIED_OUT_BUNDLES + understood.HARMLESS_BUNDLES + self.harmless
            if tag not in known and call.intrinsic != "assume":
                raise _refusal("the operand bundle", tag)

    def check_features(self, features: list[str]) -> None:
        others = understood.CARRIED_OUT_FEATURES + understood.HARMLESS_FEATURES
        for feature in features:
            if feature.startswith("-"):
                continue
            name = feature_name(feature)
            if name in VERSIONS or name in PROFILES or name == "g" or name in self.harmless:
                continue
            if name not in others and not any([each in name for each in understood.TUNING_WORDS]):
                is_known = name in understood.CLANG_FLAGS
                hint = "" if is_known else did_you_mean(name, [*VERSIONS, *PROFILES, *others])
                raise _refusal("the feature", name, hint)

    def _check_symbol(self, symbol: Global) -> None:
        if isinstance(symbol, Function):
            if symbol.attributes not in self._passed:
                self._check_attributes(symbol.attributes)
        elif isinstance(symbol, GlobalVariable):
            self._check_variable(symbol)
        for kind, _ in symbol.metadata:
            if kind not in _METADATA and kind not in self.harmless:
                raise _refusal("the metadata", kind)
        if symbol.partition:
            raise _refusal("the partition", symbol.partition)
        comdat = symbol.comdat
        if comdat is not None and comdat.selection not in ("any", "nodeduplicate"):
            raise _refusal("the comdat selection", comdat.selection, " in ELF")

    def _check_variable(self, variable: GlobalVariable) -> None:
        self._check_set(variable.attributes)
        if variable.linkage == "appending" and variable.section != "llvm.metadata":
            if variable.name not in _LISTS_OF_GLOBALS:
                raise InputError("appending linkage is only for LLVM's own lists")
        if variable.code_model not in ("", "small"):
            raise _refusal("a variable's own code model", variable.code_model)
        if "sanitize_memtag" in variable.sanitizers:
            raise _refusal("the attribute", "sanitize_memtag")

    def _check_attributes(self, attributes: AttributeList) -> None:
        self._check_set(attributes.function)
        for each in [attributes.result, *attributes.parameters]:
            self._check_set(each)
            if each.has("alignstack"):
                raise _refusal("the attribute", "alignstack", " on a parameter or a result")
        self._passed.add(attributes)

    def _check_set(self, attributes: AttributeSet) -> None:
        for attribute in attributes.attributes:
            if attribute.key not in _ATTRIBUTES and not self._is_idle(attribute):
                raise _refusal("the attribute", attribute.name)

    def _is_idle(self, attribute: Attribute) -> bool:
        key = attribute.key
        library = understood.SANITIZER_LIBRARIES.get(key)
        if library is not None:
            return any([name.startswith(library) for name in self.module.symbols])
        return (
            key.startswith(understood.HARMLESS_PREFIXES)
            or understood.OFF.get(key) == attribute.argument
            or attribute.name in self.harmless
        )

    def _check_flags(self) -> None:
        known = understood.CARRIED_OUT_FLAGS + understood.HARMLESS_FLAGS + self.harmless
        for node in self.module.named_metadata.get("llvm.module.flags", []):
            key = node.operands[1] if len(node.operands) == 3 else None
            if not isinstance(key, MDString):
                continue
            value = node.operands[2]
            text = value.text if isinstance(value, MDString) else ""
            if isinstance(value, MDValue) and isinstance(value.value, ConstantInt):
                text = str(value.value.unsigned)
            if key.text not in known and understood.OFF.get(key.text) != text:
                raise _refusal("the module flag", key.text)
            if key.text == "cf-branch-label-scheme" and text != "unlabeled":
                hint = ": give clang -mcf-branch-label-scheme=unlabeled"
                raise _refusal("the landing pads' label scheme", text, hint)
            if key.text == "stack-protector-guard" and text not in ("global", "tls"):
                raise _refusal("the stack protector's guard", text)
