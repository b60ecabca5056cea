// node precompile.js SOURCES ARCHIVE: writes a zip file of Imugi's bytecode, so that no visitor's
// browser has to compile its source.

import { writeFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const [sources, archive] = process.argv.slice(2);
// Columns are of use only beside the source, which the playground does not have.
const python = await loadPyodide({ env: { PYTHONNODEBUGRANGES: "1" } });
python.mountNodeFS("/sources", sources);
python.runPython(`
import pathlib, py_compile, zipfile

with zipfile.ZipFile("/imugi.zip", "w") as archive:
    for path in sorted(pathlib.Path("/sources/imugi").rglob("*.py")):
        name = path.relative_to("/sources")
        py_compile.compile(path, "/one.pyc", str(name), doraise=True)
        archive.write("/one.pyc", name.with_suffix(".pyc"))
`);
writeFileSync(archive, python.FS.readFile("/imugi.zip"));
