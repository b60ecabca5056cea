"""The source keeps the shape that docs/architecture.md describes."""

import re
from collections import Counter
from pathlib import Path

import grimp

import imugi
from imugi.support.components import strongly_connected_components

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "imugi"
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
TEXTS = {path: path.read_text(encoding="utf-8") for path in sorted(SOURCE.rglob("*.py"))}


def test_no_two_classes_share_a_name():
    """Those of `api` are handles, each named after what it stands for."""
    names = Counter(
        name
        for path, text in TEXTS.items()
        if not path.is_relative_to(SOURCE / "api")
        for name in re.findall(r"^class (\w+)", text, re.M)
    )
    assert names["MachineFunction"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_tests_the_order_of_opcodes():
    """`Is` has the properties to ask for instead."""
    order = re.compile(r"[<>]=? Op\.[A-Z]|\bOp\.[A-Z_]+ [<>]=? |range\(Op\.")
    assert order.search("Op.CALL <= opcode")
    assert [path.name for path, text in TEXTS.items() if order.search(text)] == []


def test_analyses_rewrites_and_machine_ir_import_in_no_circle():
    """An import inside a function counts too."""
    graph = grimp.build_graph("imugi", exclude_type_checking_imports=True, cache_dir=None)
    folders = ["imugi.analysis", "imugi.rewrite", "imugi.mir"]
    names = sorted([name for each in folders for name in graph.find_descendants(each)])
    imports = [
        [
            names.index(each)
            for each in graph.find_modules_directly_imported_by(name)
            if each in names
        ]
        for name in names
    ]
    assert any(imports)
    circles = [each for each in strongly_connected_components(imports) if len(each) > 1]
    assert [[names[index] for index in each] for each in circles] == []


def test_the_table_of_layers_lists_each_folder():
    rows = re.findall(r"^\| (`.*?) \|", ARCHITECTURE.split("\n## ")[1], re.M)
    folders = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == folders


def test_the_files_that_the_architecture_names_exist():
    paths = [path.as_posix() for path in [*TEXTS, *(ROOT / "tests").rglob("*.py")]]
    named = re.findall(r"`([\w/]+\.py)`", ARCHITECTURE)
    assert named
    assert [each for each in named if not any(path.endswith("/" + each) for path in paths)] == []


def test_the_install_holds_every_file_of_the_source():
    """A wheel leaves out a data file that `package-data` does not name."""
    installed = Path(imugi.__file__).parent
    files = [each.relative_to(SOURCE) for each in SOURCE.rglob("*.*") if each.suffix != ".pyc"]
    assert Path("discover/report.css") in files
    assert [each for each in files if not (installed / each).exists()] == []
