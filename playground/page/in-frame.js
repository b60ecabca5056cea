// Starts the page of `imugi explain` in the playground's frame. view.js is the other end.

const tell = (message) => parent.postMessage(message, "*");
const showing = () => `${story?.name} ${stage?.label}`;

// An edit of the program is not to lose the reader's place.
async function showResult({ packed, address }) {
  if (address !== undefined) history.replaceState(null, "", `#${address}`);
  const [before, top] = [showing(), element("view").scrollTop];
  await openPage(packed);
  if (address === undefined && showing() === before) element("view").scrollTop = top;
  tell({ kind: "shown" });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  if (data.packed) showResult(data);
  else document.documentElement.style.colorScheme = data.theme;
});
for (const event of ["addresschange", "hashchange"]) {
  addEventListener(event, () => tell({ kind: "address", address: location.hash.slice(1) }));
}
KEYS.t = () => tell({ kind: "theme" });
element("theme").hidden = document.querySelector("header strong").hidden = true;
