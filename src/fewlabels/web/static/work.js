// The work in progress on a row: a draft that outlives a reload, and the steps that led to it.
//
// A control keeps nothing of an answer itself. It changes the draft, and draws what it is handed.
const PREFIX = "fewlabels.draft.";
const STORED_STEPS = 30;
const KEPT_MS = 30 * 24 * 3600_000;

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Work {
  draft = {};
  #steps = []; // the draft before each
  #run = null; // the field that the last step was typed in
  #key = null;
  #base = null; // the labeler's own answer, which the draft is a change of

  /** `page` has `isReady()`, `draw(draft)`, `answer(label)` and `hold()`. */
  constructor(page, storage) {
    Object.assign(this, { page, storage });
    for (const key of Object.keys(storage)) {
      if (key.startsWith(PREFIX) && Date.now() - JSON.parse(storage[key]).time > KEPT_MS) delete storage[key];
    }
  }

  /** Takes up a row where it was left, unless its answer has changed since. */
  open(name, base, blank) {
    [this.#key, this.#base, this.#run] = [PREFIX + name, base, null];
    const stored = JSON.parse(this.storage[this.#key] ?? "null");
    const drafts = stored && same(stored.base, base) ? stored.drafts : [{}];
    this.#steps = drafts.map((draft) => ({ ...blank, ...draft }));
    this.draft = this.#steps.pop();
    this.page.draw(this.draft);
  }

  get isReady() {
    return this.page.isReady();
  }

  /** One step. With `usesTyped`, the typing that led to it is part of it. */
  change(changes, usesTyped = false) {
    return this.#step(changes, null, usesTyped && this.#run !== null);
  }

  /** All that is typed in one field at a stretch is one step. */
  type(field, changes) {
    return this.#step(changes, field, field === this.#run);
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  undo() {
    this.#set(this.#steps.pop());
  }

  /** Starts over from this draft, with no step to take back. */
  reset(draft) {
    this.#steps = [];
    this.#set(draft);
  }

  /** Says whether the answer was taken. */
  answer(label) {
    return this.page.answer(label);
  }

  redraw() {
    this.page.draw(this.draft);
  }

  /** Takes no input for a moment, so that what was just said can be read. */
  hold() {
    this.page.hold();
  }

  /** A function that drops this row's draft, whichever row is on screen by then. */
  forgetter() {
    const key = this.#key;
    return () => delete this.storage[key];
  }

  #step(changes, run, joinsLast) {
    if (!this.isReady) {
      this.page.draw(this.draft); // an input method's text cannot be stopped, only taken out again
      return false;
    }
    const draft = { ...this.draft, ...changes };
    if (!joinsLast) this.#steps.push(this.draft);
    const isNoChange = same(this.#steps.at(-1), draft);
    if (isNoChange) this.#steps.pop();
    this.#set(draft, isNoChange ? null : run);
    return true;
  }

  #set(draft, run = null) {
    [this.draft, this.#run] = [draft, run];
    this.page.draw(draft);
    const drafts = [...this.#steps.slice(-STORED_STEPS), draft];
    try {
      this.storage[this.#key] = JSON.stringify({ base: this.#base, drafts, time: Date.now() });
    } catch {
      delete this.storage[this.#key]; // the storage is full, and an older draft would mislead
    }
  }
}
