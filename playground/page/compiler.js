// Sends work to the worker, one job at a time. Of the jobs that wait, only the newest is kept.

const PATIENCE = 5000; // Milliseconds that a job may go on running once a newer one waits.

// A worker made from a blob is held to the page's Content-Security-Policy; one from a file is not.
function startWorker(path) {
  const url = JSON.stringify(new URL(path, location).href);
  const script = `import(${url}).catch((error) => postMessage({ kind: "failed", message: error.message }))`;
  return new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
}

export class Compiler {
  #path;
  #on;
  #worker = null;
  #isIdle = false;
  #waiting = null;
  #startedAt = null; // Of the running job, once all that it needs has been loaded.
  #timer;

  // `path` is the worker's script. `on` has a function for each kind of news: progress, started,
  // done and failed.
  constructor(path, on) {
    this.#path = path;
    this.#on = on;
  }

  get isBusy() {
    return this.#worker !== null && !this.#isIdle;
  }

  compile(work) {
    this.#waiting = work;
    if (!this.#worker) {
      this.#worker = startWorker(this.#path);
      this.#worker.onmessage = ({ data }) => this.#hear(data);
    }
    this.#advance();
  }

  // Python cannot be interrupted from outside, so the worker goes with the job.
  stop() {
    this.#worker?.terminate();
    clearTimeout(this.#timer);
    this.#worker = this.#waiting = this.#startedAt = null;
    this.#isIdle = false;
  }

  #advance() {
    clearTimeout(this.#timer);
    const work = this.#waiting;
    if (work && this.#isIdle) {
      this.#isIdle = false;
      this.#waiting = null;
      this.#worker.postMessage(work);
    } else if (work && this.#startedAt !== null) {
      this.#timer = setTimeout(() => {
        this.stop();
        this.compile(work);
      }, this.#startedAt + PATIENCE - performance.now());
    }
  }

  #hear(news) {
    const isOutdated = news.kind === "done" && this.#waiting !== null;
    if (news.kind === "failed") this.stop();
    this.#isIdle = news.kind === "listening" || news.kind === "done";
    this.#startedAt = news.kind === "started" ? performance.now() : null;
    this.#advance();
    if (!isOutdated) this.#on[news.kind]?.(news);
  }
}
