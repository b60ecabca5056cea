// Pyodide and clang fetch their own files. This `fetch` gives them the compressed ones, expanded,
// and reports the progress.

const plainFetch = globalThis.fetch.bind(globalThis);
const here = (name) => new URL(name, import.meta.url);
const groups = Object.entries(await (await download("sizes.json")).json())
  .map(([what, sizes]) => ({ what, sizes, done: 0 }));

// The host is asked whether a cached file is still current, so that builds are never mixed.
async function download(name) {
  const response = await plainFetch(here(name), { cache: "no-cache" });
  if (!response.ok) throw new Error(`the host answers ${response.status} for ${name}`);
  return response;
}

async function fetchPacked(name, group) {
  const total = Object.values(group.sizes).reduce((sum, size) => sum + size);
  const counter = new TransformStream({
    transform(chunk, stream) {
      group.done += chunk.length;
      postMessage({ kind: "progress", what: group.what, done: group.done, total });
      stream.enqueue(chunk);
    },
  });
  const { body } = await download(`${name}.z`);
  const type = name.endsWith(".wasm") ? "application/wasm" : "application/octet-stream";
  return new Response(body.pipeThrough(counter).pipeThrough(new DecompressionStream("deflate")),
    { headers: { "Content-Type": type } });
}

// Pyodide would wait for ever for a file that does not come, so a failure is reported from here.
globalThis.fetch = async (url, options) => {
  const name = String(url).split("/").at(-1);
  const group = groups.find((each) => Object.hasOwn(each.sizes, name));
  if (!group) return plainFetch(url, options);
  try {
    return await fetchPacked(name, group);
  } catch (error) {
    postMessage({ kind: "failed", message: `cannot load ${group.what}: ${error.message}` });
    return new Promise(() => {}); // The page now ends this worker.
  }
};
