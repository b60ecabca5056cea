// What the browser keeps between visits. Each example and each link has a draft of its own, so
// opening one never overwrites the work on another. So has each playground on a host.

const key = (name) => `imugi-playground v1 ${new URL(".", location).pathname} ${name}`;

// A browser may forbid storage, or have no room left.
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(key(name)));
  } catch {
    return null;
  }
}

// Says whether it was kept. Null forgets it.
export function keep(name, value) {
  try {
    if (value === null) localStorage.removeItem(key(name));
    else localStorage.setItem(key(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
