// The draft as the server holds it. Changes are sent one at a time, each built on the last response,
// so the page shows as saved only what was.
import { sendRequest } from "../clinic/page.js";
import { SaveQueue } from "../clinic/save-queue.js";

export class DraftStore {
  onChange = () => {};
  redoStack = [];
  undoStack = [];
  #isChecking = false;
  #pendingCheck = null;
  #isNoteQueued = false;

  /** `page` is the editor's dataset: its URLs and the patient's version. */
  constructor(state, page, csrfToken, errorContainer) {
    Object.assign(this, { state, page, csrfToken });
    this.queue = new SaveQueue({ container: errorContainer, csrfToken, onChange: () => this.onChange() });
  }

  get draft() {
    return this.state.draft;
  }

  /**
   * Save the fields that `edit` returns; its `place` applies a pattern. `label` names the change in
   * error messages. Resolves to whether it was saved.
   */
  saveEdit(label, edit) {
    return this.queue.enqueue(label, async () => {
      const before = this.draft;
      const { place, ...fields } = edit(before);
      await this.#save({ ...before, ...fields }, place);
      if (JSON.stringify(before) === JSON.stringify(this.draft)) return;
      this.undoStack.push(before);
      this.redoStack = [];
    });
  }

  undo = () => this.queue.enqueue("Undo", () => this.#moveInHistory(this.undoStack, this.redoStack));
  redo = () => this.queue.enqueue("Redo", () => this.#moveInHistory(this.redoStack, this.undoStack));

  /** Save the text of `field`. Keystrokes made while a save is queued share that save. */
  saveNote(field) {
    if (this.#isNoteQueued) return;
    this.#isNoteQueued = true;
    this.queue.enqueue("Note", () => {
      this.#isNoteQueued = false;
      return this.#save({ ...this.draft, note: field.value });
    });
  }

  /** Sign the plan as it is shown now. Resolves to the signed page's URL, or to null. */
  async signPlan(note) {
    const shown = {
      shown_draft: JSON.stringify(this.draft),
      shown_digest: this.state.digest,
      shown_patient_version: this.page.patientVersion,
    };
    let url = null;
    await this.queue.enqueue("Signature", async () => {
      ({ url } = await this.queue.post(this.page.sign, { ...shown, note, seen: this.state.version }));
    });
    return url;
  }

  /** Check unsaved `spots`. While a request is in flight, only the newest call is kept. */
  async checkSpots(spots, onResult) {
    this.#pendingCheck = { spots, onResult };
    if (this.#isChecking) return;
    this.#isChecking = true;
    while (this.#pendingCheck) {
      const { spots, onResult } = this.#pendingCheck;
      this.#pendingCheck = null;
      // A failure is reported when the spot is dropped.
      const body = new FormData();
      body.set("draft", JSON.stringify({ ...this.draft, spots, pattern: null }));
      body.set("csrfmiddlewaretoken", this.csrfToken);
      await sendRequest(this.page.check, body).then(onResult, () => {});
    }
    this.#isChecking = false;
  }

  async #moveInHistory(from, to) {
    if (!from.length) return;
    const before = this.draft;
    await this.#save({ ...from.at(-1), note: before.note });
    from.pop();
    to.push(before);
  }

  async #save(draft, place = "") {
    const { version: seen, digest, layers } = this.state;
    const state = await this.queue.post(this.page.save, { draft: JSON.stringify(draft), seen, digest, place });
    this.state = { ...state, layers: state.layers ?? layers };
  }
}
