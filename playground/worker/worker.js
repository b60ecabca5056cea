// The compiler's thread: Python with Imugi in it, and clang once something asks for it.

// Firefox takes a static import here for a new worker, which the page's policy forbids.
// What follows the `?` is the stamp of the build.
const load = (name) => import(`./${name}${new URL(import.meta.url).search}`);
await load("downloads.js");

const clang = { tools: null, isWanted: false };

async function loadClang() {
  const tools = await load("clang.js");
  await tools.runLLVM(null, {}, { fetchProgress() {} });
  clang.tools = tools;
}

// Python calls this. It cannot wait for a download, so without clang the job is run again.
function runClang(request) {
  if (!clang.tools) {
    clang.isWanted = true;
    return JSON.stringify({ status: 1, stdout: "", stderr: "" });
  }
  const { words, files } = JSON.parse(request);
  const result = { status: 0, stdout: "", stderr: "" };
  const into = (stream, decoder = new TextDecoder()) => (bytes) => {
    if (bytes) result[stream] += decoder.decode(bytes, { stream: true });
  };
  try {
    clang.tools.runLLVM(words, files,
      { synchronously: true, stdout: into("stdout"), stderr: into("stderr") });
  } catch (error) {
    result.status = error instanceof clang.tools.Exit ? error.code : 1;
    if (!(error instanceof clang.tools.Exit)) result.stderr += `clang: error: ${error.message}\n`;
  }
  return JSON.stringify(result);
}

async function loadImugi() {
  const [{ loadPyodide }, engine] = await Promise.all([load("pyodide.js"), load("pyodide.asm.js")]);
  const [python, archive] = await Promise.all([
    loadPyodide({ indexURL: new URL(".", import.meta.url).href, createPyodideModule: engine.default }),
    fetch("imugi.zip").then((response) => response.arrayBuffer()),
  ]);
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  python.unpackArchive(archive, "zip", { extractDir });
  python.pyimport("processes").install(runClang);
  return python.pyimport("job");
}

async function compile(work) {
  const [job] = await Promise.all([imugi, work.language === "c" && !clang.tools && loadClang()]);
  postMessage({ kind: "started" });
  const result = JSON.parse(job.run(JSON.stringify(work)));
  if (clang.isWanted && !clang.tools) {
    await loadClang();
    return compile(work);
  }
  postMessage({ kind: "done", ...result });
  job.tidy();
}

const imugi = loadImugi();
onmessage = ({ data }) => compile(data).catch(
  (error) => postMessage({ kind: "failed", message: String(error.message) }));
postMessage({ kind: "listening" });
