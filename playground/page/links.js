// A link holds the whole work: `#v1.`, and then its JSON, deflated, in base 64 for URLs.

const VERSION = "v1";
const FIELDS = ["language", "program", "plugin", "flags", "view"];
const MOST_BYTES = 1_000_000;

export const isLink = (address) => /^v\d+\./.test(address);

export async function toLink(work) {
  const json = new Blob([JSON.stringify(work, FIELDS)]);
  if (json.size > MOST_BYTES) throw new Error("A link holds at most 1 MB, and this work is larger.");
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const text = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return `${VERSION}.${text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export async function fromLink(address) {
  const [version, text] = address.split(".");
  if (version !== VERSION) {
    throw new Error(`This link has the format ${version}, and this playground reads only ${VERSION}.`);
  }
  const work = await unpack(text).catch(() => null);
  if (FIELDS.some((field) => typeof work?.[field] !== "string") || !["c", "ll"].includes(work.language)) {
    throw new Error("This link is damaged, or holds over 1 MB. Was it cut short when it was copied?");
  }
  return Object.fromEntries(FIELDS.map((field) => [field, work[field]]));
}

async function unpack(text) {
  const letters = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const packed = new Blob([Uint8Array.from(letters, (letter) => letter.charCodeAt(0))]);
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, stream) {
      size += chunk.length;
      if (size > MOST_BYTES) stream.error(new RangeError());
      else stream.enqueue(chunk);
    },
  });
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).json();
}
