"""The reference, the docstrings and completion."""

import enum
import inspect

import pytest
from documents import ROOT
from reference import members, reference, sections

import imugi
import imugi.backend
import imugi.riscv
from imugi.support.docstrings import docstring_in_source

THINGS = {name: getattr(imugi, name) for name in imugi.__all__}
CLASSES = {name: each for name, each in THINGS.items() if inspect.isclass(each)}


def test_the_reference_is_made_from_the_docstrings():
    assert [name for names in sections().values() for name in names] == imugi.__all__
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert page == reference(), "run: python tests/reference.py > docs/reference.md"


def test_every_name_and_member_has_a_docstring():
    assert [name for name, each in THINGS.items() if not each.__doc__] == []
    for name, kind in CLASSES.items():
        assert [key for key, each in members(kind).items() if not each.__doc__] == [], name


@pytest.mark.parametrize("module", [imugi.backend, imugi.riscv], ids=["backend", "riscv"])
def test_the_back_ends_names_have_docstrings_even_when_compiled(module):
    assert module.__doc__
    for thing in filter(callable, [getattr(module, name) for name in module.__all__]):
        found = docstring_in_source(thing.__module__, thing.__name__)
        assert found and inspect.cleandoc(found) == inspect.getdoc(thing), thing


@pytest.mark.parametrize("name", CLASSES)
def test_completion_offers_only_documented_members(name):
    kind = CLASSES[name]
    if not issubclass(kind, enum.Enum | Exception):
        documented = {
            key for base in kind.__mro__ if base in CLASSES.values() for key in members(base)
        }
        offered = {key for key in dir(kind) if not key.startswith("_")}
        assert offered - {"cfg_only"} == documented


def test_enums_print_by_name():
    printed = f"{imugi.Op.CALL} {imugi.Pred.SLT.inverse!r} {imugi.Flag.NUW | imugi.Flag.NSW}"
    assert printed == "Op.CALL Pred.SGE Flag.NUW | Flag.NSW"


def test_the_enums_have_every_member_of_the_irs_own():
    from imugi.ir import opcodes

    for name in ["Op", "Pred", "Flag", "Ordering"]:
        own = {key for key in dir(getattr(opcodes, name)) if key.isupper()}
        assert own <= set(THINGS[name].__members__), name
