// Saves an editor's changes one at a time, and shows each failure until it is resolved.
//
// A request without a reply is resent unchanged, so its view must be idempotent: see
// `conflicts.is_repeated_save`.
import { createElement, sendRequest } from "./page.js";

const REQUEST_TIMEOUT_MS = 60_000;
const MIN_RETRY_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 10_000;
/** 0 is a network error or a timeout. The others come from a proxy that cannot reach the server. */
const RETRYABLE_STATUSES = [0, 502, 503, 504];
const REFUSED_STATUSES = [400, 413];
const STORAGE_KEY = `unsaved:${location.pathname}`;

export class SaveQueue {
  #container;
  #csrfToken;
  #onChange;
  #tail = Promise.resolve();
  #pendingLabels = [];
  /** Error messages by the label of the change that they concern. */
  #errors = new Map();
  /** Set once the page no longer matches the server: a conflict, a logout or a server error. */
  #staleMessage = "";
  /** While a request is unanswered: a function that ends the delay before its next attempt. */
  #retryNow = null;

  /** Errors are rendered into `container`. `onChange` is called when any getter may have changed. */
  constructor({ container, csrfToken, onChange }) {
    this.#container = container;
    this.#csrfToken = csrfToken;
    this.#onChange = onChange;
    for (const label of JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? []) {
      this.#errors.set(label, "The page was left before this was confirmed. It now shows what is stored: check it.");
    }
    this.#render();
    addEventListener("online", () => this.#retryNow?.());
    addEventListener("beforeunload", (event) => this.pendingCount && event.preventDefault());
    // A page restored from the back/forward cache holds the state of when it was left.
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  }

  get pendingCount() {
    return this.#pendingLabels.length;
  }

  get isStale() {
    return Boolean(this.#staleMessage);
  }

  /** True when nothing is pending and no error is shown. Allow signing only then. */
  get isSaved() {
    return !this.pendingCount && !this.#errors.size && !this.isStale;
  }

  /**
   * Run `task` after all earlier ones; it calls `post` and applies the reply. `label` names the
   * change to the user, and a later success with the same label clears its error.
   * Resolves to whether the change was saved.
   */
  enqueue(label, task) {
    this.#pendingLabels.push(label);
    this.#tail = this.#tail.then(() => this.#runTask(label, task));
    this.#notify();
    return this.#tail;
  }

  /** Resolve once every change enqueued so far has been saved or has failed. */
  waitUntilIdle() {
    return this.#tail;
  }

  /** POST `fields`, resending them until the server replies. Resolves to the JSON reply. */
  async post(url, fields) {
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.set(name, value);
    body.set("csrfmiddlewaretoken", this.#csrfToken);
    for (let delayMs = MIN_RETRY_DELAY_MS; ; delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      try {
        return await sendRequest(url, body, null, REQUEST_TIMEOUT_MS);
      } catch (error) {
        if (!RETRYABLE_STATUSES.includes(error.status)) throw error;
      }
      await new Promise((resolve) => {
        setTimeout(resolve, delayMs);
        this.#retryNow = resolve;
        this.#notify();
      });
    }
  }

  async #runTask(label, task) {
    try {
      if (this.isStale) return false;
      await task();
      this.#errors.delete(label);
      return true;
    } catch (error) {
      if (REFUSED_STATUSES.includes(error.status)) this.#errors.set(label, `Not saved. ${error.message}`);
      else this.#staleMessage = `${label}: ${error.message}`;
      return false;
    } finally {
      this.#retryNow = null;
      this.#pendingLabels.shift();
      this.#notify();
    }
  }

  #dismissError(label) {
    this.#errors.delete(label);
    this.#notify();
  }

  #notify() {
    this.#render();
    this.#onChange();
  }

  #render() {
    const notices = [...this.#errors].map(([label, message]) =>
      createNotice(`${label}: ${message}`, "Dismiss", () => this.#dismissError(label)),
    );
    if (this.#retryNow) {
      const labels = [...new Set(this.#pendingLabels)].join("; ");
      const message = `Not saved yet: ${labels}. The server cannot be reached. Keep this page open: it keeps trying.`;
      notices.push(createNotice(message, "Retry now", () => this.#retryNow?.()));
    }
    if (this.isStale) notices.push(createNotice(this.#staleMessage, "Reload", () => location.reload()));
    // Unchanged notices stay in the DOM, so that they keep the focus and are announced once.
    if (notices.map((notice) => notice.textContent).join("") !== this.#container.textContent) {
      this.#container.replaceChildren(...notices);
    }
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...this.#pendingLabels, ...this.#errors.keys()]));
  }
}

function createNotice(message, buttonText, onclick) {
  const button = createElement("button", { type: "button", onclick }, buttonText);
  return createElement("p", { className: "notice error" }, createElement("span", {}, message), button);
}
