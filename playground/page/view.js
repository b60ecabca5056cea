// The frame that holds the page of `imugi explain`. in-frame.js is the other end.

export class View {
  #frame;
  #loaded;

  // `on` has a function for each kind of message: shown, address and theme.
  constructor(frame, url, on) {
    this.#frame = frame;
    this.#loaded = new Promise((resolve) => frame.addEventListener("load", resolve));
    addEventListener("message", ({ source, data }) => {
      if (source === frame.contentWindow) on[data.kind](data);
    });
    frame.src = url;
  }

  // Without an address, it stays at the function and the stage that it shows.
  show(packed, address) {
    this.#tell({ packed, address });
  }

  setTheme(theme) {
    this.#tell({ theme });
  }

  async #tell(message) {
    await this.#loaded;
    this.#frame.contentWindow.postMessage(message, "*");
  }
}
