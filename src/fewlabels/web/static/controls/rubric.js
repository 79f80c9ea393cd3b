// Several questions about one row. The one in hand has its own control, and an answer moves on.
//
// The draft has `parts`, the draft of each question's control, and `given`: for each question
// null, or `{ label }` once it is answered.
import { byId, element } from "../dom.js";
import { same } from "../work.js";
import { isEnter, saving } from "./palette.js";

const withAt = (list, place, value) => list.map((own, other) => (other === place ? value : own));

export function rubric({ questions }, work, makeControl) {
  const keys = new Map();
  let [active, row, drawn] = [0, null, null];
  const saver = saving("", work, () => undefined, submit);
  const firstOpen = (from = 0) => work.draft.given.findIndex((given, place) => !given && place >= from);

  /** What the control of one question takes for the whole row's work. */
  function workOn(place) {
    const changed = (changes) => ({
      parts: withAt(work.draft.parts, place, { ...work.draft.parts[place], ...changes }),
      given: withAt(work.draft.given, place, null),
    });
    return {
      get draft() {
        return work.draft.parts[place];
      },
      get isReady() {
        return work.isReady;
      },
      change: (changes, usesTyped) => work.change(changed(changes), usesTyped),
      type: (field, changes) => work.type(`${place} ${field}`, changed(changes)),
      answer: (label) => answer(place, label),
      hold: () => work.hold(),
    };
  }

  function answer(place, label) {
    const part = label === null ? work.draft.parts[place] : controls[place].start(row, label);
    const changes = { parts: withAt(work.draft.parts, place, part), given: withAt(work.draft.given, place, { label }) };
    if (!work.change(changes)) return false;
    moveTo([firstOpen(place), firstOpen(), questions.length].find((next) => next >= 0));
    return true;
  }

  function submit() {
    // What is typed or ticked in the open question is meant as its answer.
    const place = active;
    if (work.draft.given[place] === null && !same(work.draft.parts[place], controls[place].start(row))) {
      controls[place].node.querySelector(".primary")?.click();
      if (!work.draft.given[place]) return;
    }
    if (firstOpen() < 0) return work.answer(Object.fromEntries(questions.map(({ name }, at) => [name, work.draft.given[at].label])));
    moveTo(firstOpen());
    saver.say("Every question needs an answer, or “can't tell”, before the row can be saved.");
  }

  /** Past the last question is the Save button. */
  function moveTo(place) {
    active = Math.max(0, Math.min(place, questions.length));
    const control = controls[active];
    keys.clear();
    for (const entry of control?.keys ?? []) keys.set(...entry);
    lines.forEach(({ node, body }, other) => {
      node.ariaCurrent = String(other === active);
      body.replaceChildren(...(other === active ? [notes[other], control.node] : []));
    });
    control?.show(row);
    work.redraw();
    lines[active]?.node.scrollIntoView({ block: "nearest" });
    (control?.input ?? byId("fields")).focus({ preventScroll: true });
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !controls[active]?.needsArrow?.(step)) moveTo(active + step);
    else if (controls[active]?.onKey?.(event)) return true;
    else if (isEnter(event) && !controls[active]?.input) saver.save();
    else return false;
    return true;
  }

  const controls = questions.map((question, place) => makeControl(question, workOn(place)));
  const said = (label, place) => (label === null ? "can't tell" : controls[place].words(label));
  const notes = questions.map(({ guidelines }) => element("p", { className: "quiet guide", dir: "auto" }, guidelines));
  const lines = questions.map(({ name }, place) => {
    const [tag, body] = [element("span", { dir: "auto" }), element("div", { className: "asked" })];
    const head = element("button", { className: "plain", onclick: () => moveTo(place) }, element("strong", { dir: "auto" }, name), tag);
    for (const button of controls[place].node.querySelectorAll(".primary")) button.firstChild.data = "Next ";
    return { node: element("li", {}, head, body), tag, body };
  });

  return {
    node: element("div", { className: "several rubric" }, element("ol", {}, ...lines.map(({ node }) => node)), saver.node),
    get input() {
      return controls[active]?.input;
    },
    keys,
    onKey,
    isLaborious: true,
    cantTell: () => active < questions.length && answer(active, null),
    words: (label) => questions.flatMap(({ name }, place) => (name in label ? said(label[name], place) : [])).join(" · "),
    start: (shown, label = {}) => ({
      parts: questions.map(({ name }, place) => controls[place].start(shown, label[name] ?? undefined)),
      given: questions.map(({ name }) => (name in label ? { label: label[name] } : null)),
    }),
    show(shown) {
      [row, drawn] = [shown, null];
    },
    draw(draft) {
      // To the question that has changed, as by Undo, or in a new row to the first that is open.
      const now = questions.map((_, place) => JSON.stringify([draft.parts[place], draft.given[place]]));
      const place = drawn ? now.findIndex((own, at) => own !== drawn[at]) : Math.max(firstOpen(), 0);
      const mustMove = !drawn || (place >= 0 && place !== active);
      drawn = now;
      if (mustMove) return moveTo(place);
      lines.forEach(({ tag }, at) => {
        const given = draft.given[at];
        tag.className = !given ? "" : given.label === null ? "tag unsure" : "tag";
        tag.textContent = given ? said(given.label, at) : "";
      });
      controls[active]?.draw(draft.parts[active]);
      saver.calm(`${draft.given.filter(Boolean).length} of ${questions.length} answered. Up and down move.`);
    },
  };
}
