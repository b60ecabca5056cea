"""Writes the playground, a folder for any static host: `python playground/build.py [FOLDER]`.

The page is in `page/`, and the compiler's side in `worker/`. Large files are compressed here and
expanded by the worker, so the size of the download does not depend on the host.

A browser must not mix the files of two builds. So index.html asks for its script with a stamp of
the build after a `?`, and each script hands that stamp on to those that it loads.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
import zlib
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from imugi.explain.page import render_viewer

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MODULES = HERE / "node_modules"
PYODIDE = MODULES / "pyodide"
CLANG = MODULES / "@yowasp/clang/gen"
# Of clang's own headers, those of standard C and of RISC-V.
CLANG_HEADERS = re.compile(r"include/(_*(std|float|riscv)\w*|inttypes|iso646|limits|tgmath)\.h")


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"the playground needs the package {name}: pip install '.[explain,run]'")
    return Path(spec.origin).parent


def install_libraries() -> None:
    installed = MODULES / ".package-lock.json"
    wanted = HERE / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=HERE, check=True)


def read_examples() -> dict[str, dict[str, str]]:
    examples = tomllib.loads((HERE / "examples.toml").read_text(encoding="utf-8"))
    for example in examples.values():
        example["language"] = Path(example["program"]).suffix[1:]
        for part in ("program", "plugin"):
            name = example.get(part)
            example[part] = (ROOT / "examples" / name).read_text(encoding="utf-8") if name else ""
    return examples


def python_archive(scratch: Path) -> Path:
    """Imugi as bytecode, which only Pyodide's own Python can make, and what it imports."""
    path = scratch / "imugi.zip"
    subprocess.run(["node", HERE / "precompile.js", ROOT / "src", path], check=True)
    grandalf, web = package_folder("grandalf"), ROOT / "src/imugi/explain/web"
    with zipfile.ZipFile(path, "a") as archive:
        for file in sorted(grandalf.rglob("*.py")):
            archive.write(file, file.relative_to(grandalf.parent))
        for file in sorted(web.iterdir()):
            archive.write(file, file.relative_to(ROOT / "src"))
        for file in sorted((HERE / "worker").glob("*.py")):
            archive.write(file, file.name)
        file = package_folder("mypy_extensions") / "mypy_extensions.py"
        archive.write(file, file.name)
    return path


def library_archive(scratch: Path) -> Path:
    """Python's library, with its files left plain: they shrink more when compressed together."""
    path = scratch / "python_stdlib.zip"
    with zipfile.ZipFile(PYODIDE / path.name) as packed, zipfile.ZipFile(path, "w") as plain:
        for member in packed.infolist():
            plain.writestr(member, packed.read(member), zipfile.ZIP_STORED)
    return path


class PlainMember(tarfile.TarInfo):
    """Clang's loader cannot read the slash that usually ends a folder's name."""

    def get_info(self) -> dict[str, Any]:
        return {**super().get_info(), "name": self.name}


def header_archive(scratch: Path) -> Path:
    """Clang comes with a C library for WebAssembly, and no vector header. ziglang has RISC-V's."""
    path = scratch / "llvm-resources.tar"
    zig = package_folder("ziglang") / "lib"
    with tarfile.open(CLANG / path.name) as whole:
        with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT, tarinfo=PlainMember) as archive:
            archive.add(scratch, "include", recursive=False)
            for member in whole:
                if CLANG_HEADERS.fullmatch(member.name):
                    archive.addfile(member, whole.extractfile(member))
            archive.add(zig / "include/riscv_vector.h", "include/riscv_vector.h")
            for name in ("generic-musl", "riscv32-linux-musl", "riscv64-linux-musl"):
                archive.add(zig / "libc/include" / name, name)
    return path


def pack(files: list[Path], folder: Path) -> dict[str, int]:
    """Returns the size of each, as it is downloaded."""
    return {
        file.name: (folder / f"{file.name}.z").write_bytes(zlib.compress(file.read_bytes()))
        for file in files
    }


def write_compiler(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        python = [PYODIDE / "pyodide.asm.wasm", library_archive(scratch)]
        sizes = {
            "Python and Imugi": pack([*python, python_archive(scratch)], folder),
            "clang": pack([*sorted(CLANG.glob("*.wasm")), header_archive(scratch)], folder),
        }
    (folder / "sizes.json").write_text(json.dumps(sizes))
    # Hosts such as nginx do not know that .mjs is a script, and then no browser runs it.
    for name in ["pyodide.mjs", "pyodide.asm.mjs", "pyodide-lock.json"]:
        shutil.copy(PYODIDE / name, folder / name.replace(".mjs", ".js"))
    shutil.copy(CLANG / "bundle.js", folder / "clang.js")
    for file in (HERE / "worker").glob("*.js"):
        shutil.copy(file, folder)


def write_page(folder: Path) -> None:
    page = HERE / "page"
    bundle = [MODULES / ".bin/esbuild", "--bundle", "--minify", "--log-level=warning"]
    subprocess.run([*bundle, page / "app.js", page / "app.css", f"--outdir={folder}"], check=True)
    (folder / "examples.json").write_text(json.dumps(read_examples()))
    start = (page / "in-frame.js").read_text(encoding="utf-8")
    (folder / "view.html").write_bytes(render_viewer("", start))
    code = [each for each in folder.rglob("*") if each.suffix in (".js", ".css")]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted([*code, folder / "view.html"]))))
    index = (page / "index.html").read_bytes().replace(b"$stamp", digest.hexdigest()[:12].encode())
    (folder / "index.html").write_bytes(index)


def write_licences(folder: Path) -> None:
    """The folder hands these libraries on to each visitor."""
    locked = json.loads((HERE / "package-lock.json").read_text())["packages"]
    zig = package_folder("ziglang") / "lib"
    # The packages of Pyodide and clang hold no licence.
    parts = [
        ("Imugi", [ROOT / "LICENSE"]),
        ("Pyodide", [HERE / "pyodide-notice.txt"]),
        ("Python and its library", [Path(sysconfig.get_path("stdlib"), "LICENSE.txt")]),
        ("clang and its headers, as packaged by YoWASP", [zig / "libcxx/LICENSE.TXT"]),
        ("musl's headers", [zig / "libc/musl/COPYRIGHT"]),
    ]
    for name, each in locked.items():
        package = name.removeprefix("node_modules/")
        if package not in ("", "pyodide", "@yowasp/clang") and "esbuild" not in package:
            parts.append((f"{package} {each['version']}", sorted((HERE / name).glob("LICENSE*"))))
    for name in ("grandalf", "mypy_extensions"):
        found = distribution(name)
        files = [Path(each.locate()) for each in found.files or [] if "LICENSE" in each.name]
        parts.append((f"{name} {found.version}, whose source is in compiler/imugi.zip.z", files))
    texts = [
        "\n\n".join([f"==== {title}", *[file.read_text(encoding="utf-8") for file in files]])
        for title, files in parts
    ]
    # Most hosts do not say how a text is encoded, and then only a byte order mark tells a browser.
    (folder / "licences.txt").write_text("\n\n".join(texts), encoding="utf-8-sig")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/playground"
    if not shutil.which("npm"):
        sys.exit("the playground is built with Node.js and npm, and there is no npm on the PATH")
    install_libraries()
    (folder / "compiler").mkdir(parents=True, exist_ok=True)
    write_compiler(folder / "compiler")
    write_licences(folder)
    write_page(folder)
    print(f"To try it: python3 -m http.server --bind 127.0.0.1 --directory {folder}")


if __name__ == "__main__":
    main()
