// One labeler's sitting, as a state machine. It talks to the server and tells `view` what is so.
//
// Whatever the labeler does is a move. A move that the state does not allow is dropped: a key
// pressed before the next row is on screen cannot be meant for it. While "saving" or "waiting",
// only the server's reply ends the state, and the page says no more than that reply does.
import { Refused, insist, keepToStudy, request } from "./api.js";

const MOVES = {
  naming: { start: "waiting" },
  showing: { answer: "saving", undo: "waiting", look: "waiting", pause: "paused", leave: "naming" },
  finished: { undo: "waiting", look: "waiting", leave: "naming" },
  paused: { undo: "waiting", look: "waiting", leave: "naming" },
  saving: {},
  waiting: {},
};

const UNSENT = "Your last answer is not saved yet, and this browser keeps it until it is.";

export class Sitting {
  state = "naming";
  study = null;
  labeler = null;
  turn = null; // the server's last word: the row on screen, and the answer that Undo would withdraw
  isFromHistory = false;

  constructor(view, storage) {
    Object.assign(this, { view, storage });
  }

  async loadStudy() {
    this.study = await insist("study");
    keepToStudy(this.identity);
    this.view.study(this.study);
  }

  start(labeler) {
    return this.#move("start", async () => {
      const turn = await insist("row", { labeler });
      this.labeler = labeler;
      this.view.labeler(labeler);
      await this.#show(turn);
      for (const body of this.#unsent()) await this.#save({ ...body, delayed: true });
    });
  }

  leave() {
    return this.#move("leave", () => (this.labeler = this.turn = null));
  }

  /** `label` is null for "can't tell". */
  answer(label, comment, onSaved) {
    const given = { ...(label === null ? { cant_tell: true } : { label }), ...(comment && { comment }) };
    return this.#move("answer", async () => {
      if (await this.#save({ labeler: this.labeler, ticket: this.turn.row.ticket, ...given })) onSaved?.();
    });
  }

  get canUndo() {
    return Boolean(this.turn?.last) && !this.isFromHistory;
  }

  undo() {
    if (!this.canUndo) return false;
    const { ticket, ...undone } = this.turn.last;
    return this.#move("undo", async () => {
      const turn = await this.#change("undo", { ticket });
      if (turn) this.view.undone(undone, turn.row);
    });
  }

  /** Shows the next row, or with a ticket one from the history. */
  open(ticket) {
    return this.#move("look", async () => {
      await this.#show(await this.#ask("row", { ticket }), Boolean(ticket));
      if (ticket) this.view.clearStatus();
    });
  }

  /** Holds every other move back while `action` reads from the server. */
  look(action) {
    return this.#move("look", action);
  }

  /** Keeps the row for this labeler, and notices changes to the study. */
  async renew() {
    if (this.state === "finished") return this.open();
    if (this.state !== "showing") return;
    const { turn } = this;
    const reply = await request("renew", { labeler: this.labeler, ticket: turn.row.ticket }).catch(() => null);
    if (!reply || this.turn !== turn || this.state !== "showing") return;
    this.view.progress(reply.progress);
    // Never swap the row unasked: a key meant for the old one would label the new one.
    if (!reply.held && !turn.row.answered) this.pause();
    else if (reply.version !== this.study.version) this.look(() => this.loadStudy());
  }

  pause() {
    return this.#move("pause");
  }

  #move(move, action) {
    const next = MOVES[this.state][move];
    if (!next) return false;
    const { state: before, turn } = this;
    this.#enter(next);
    if (next !== "saving" && next !== "waiting") {
      action?.();
      return true;
    }
    action()
      .catch((error) => {
        if (!(error instanceof Refused)) throw error;
        this.view.refused(error.message);
      })
      .finally(() => this.#enter(this.turn === turn ? before : this.turn.row ? "showing" : "finished"));
    return true;
  }

  #enter(state) {
    this.state = state;
    this.view.state(state);
  }

  #ask(route, body, options) {
    return insist(route, { labeler: this.labeler, ...body }, options);
  }

  async #show(turn, isFromHistory = false) {
    if (turn.version !== this.study.version) await this.loadStudy();
    Object.assign(this, { turn, isFromHistory });
    this.view.turn(turn);
  }

  /** The browser keeps an answer until the server has judged it, so closing the tab loses none. */
  async #save(body) {
    const key = this.#unsentPrefix() + body.ticket;
    const kept = (this.storage[key] = JSON.stringify(body));
    this.view.saving();
    // An answer that was held up must not overrule one that someone gave meanwhile.
    const turn = await this.#change("answer", body, { note: UNSENT, repeated: { ...body, delayed: true } });
    if (this.storage[key] === kept) delete this.storage[key];
    if (turn) this.view.saved(turn);
    return Boolean(turn);
  }

  /** The next turn, if the change was made. If not, the row is shown as it now is, with the reason. */
  async #change(route, body, options) {
    try {
      const turn = await this.#ask(route, body, options);
      if (turn.superseded) throw Object.assign(new Refused(turn.superseded), { status: 409 });
      await this.#show(turn);
      return turn;
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (error.status === 409) {
        const again = await this.#ask("row", { ticket: body.ticket }).catch(() => this.#ask("row"));
        await this.#show(again);
      }
      this.view.refused(error.message, error.status === 400);
      return null;
    }
  }

  get identity() {
    return this.study.code + (this.study.review ? ":review" : "");
  }

  #unsentPrefix() {
    return `fewlabels.unsent.${this.identity}.`;
  }

  #unsent() {
    const keys = Object.keys(this.storage).filter((key) => key.startsWith(this.#unsentPrefix()));
    const isOwn = ({ labeler }) => labeler.toUpperCase() === this.labeler.toUpperCase();
    return keys.map((key) => JSON.parse(this.storage[key])).filter(isOwn);
  }
}
