// The labeling page: it shows a sitting, and turns keys and clicks into its moves.
import { keepTokenIn, openStorage } from "./api.js";
import { makeControl } from "./controls/index.js";
import { byId, count, element, singleClick } from "./dom.js";
import { openHistory } from "./history.js";
import { renderFields } from "./row/fields.js";
import { Sitting } from "./sitting.js";

const IDLE_MS = 15 * 60_000; // after which a page left open stops renewing its row
const RENEWALS_PER_LEASE = 15;
const NAME = "fewlabels.name";
const RESTS = {
  finished: ["Nothing left to label", "Every row has an answer, or is with someone else. Thank you!"],
  paused: ["Paused", "Your row was let go while you were away. Your answers are saved."],
};

const storage = openStorage("localStorage");
const tabStorage = openStorage("sessionStorage");
const small = matchMedia("(max-width: 860px), (max-height: 480px)");

let control;
let shown = {}; // the study as the page last described it
let lastActive = Date.now();

const said = (label) => (label === null ? "can't tell" : control.words(label));
const stressed = (label) => element("strong", { dir: "auto" }, said(label));
const needsAlt = (key) => Boolean(control.input) || control.keys.includes(key);

function setStatus(kind, ...content) {
  byId("status").className = kind;
  byId("status").replaceChildren(...content);
}

function showOnly(id) {
  for (const other of ["welcome", "rest", "row"]) byId(other).hidden = other !== id;
  byId("controls").hidden = byId("tools").hidden = id === "welcome";
  byId("choices").hidden = byId("cant-tell").hidden = id !== "row";
}

function showGuidelines(wanted) {
  byId("guidelines").hidden = !wanted;
  byId("show-guidelines").ariaExpanded = String(wanted);
}

function showStudy(study) {
  const title = study.review ? `${study.name}: review` : study.name;
  document.title = `${title} · fewlabels`;
  byId("study").textContent = title;
  if (study.guidelines !== shown.guidelines) {
    byId("guidelines-title").textContent = control ? "Guidelines, just changed" : "Guidelines";
    byId("guidelines-text").textContent = study.guidelines;
    byId("show-guidelines").hidden = !study.guidelines;
    showGuidelines(Boolean(study.guidelines));
  }
  const labels = ({ classes, label_type }) => JSON.stringify([classes, label_type]);
  if (labels(study) !== labels(shown)) {
    control = makeControl(study, (label) => sitting.answer(label));
    byId("choices").replaceChildren(control.node);
    for (const hint of document.querySelectorAll("[data-key]")) {
      hint.textContent = (needsAlt(hint.dataset.key) ? "Alt+" : "") + hint.dataset.key;
    }
    if (sitting.turn?.row) showRow(sitting.turn.row);
  }
  shown = study;
}

function showProgress({ own, total }) {
  const { goal, review } = sitting.study;
  const parts = [goal ? `${count(total)} of ${count(goal)}` : `${count(total)} ${review ? "reviewed" : "labeled"}`];
  if (own !== total) parts.push(`${count(own)} by you`);
  if (goal && total >= goal) parts.push("goal reached");
  byId("count").textContent = parts.join(" · ");
  byId("count").classList.toggle("reached", Boolean(goal) && total >= goal);
  Object.assign(byId("bar"), { hidden: !goal, max: goal ?? 1, value: total });
}

function showRow(row) {
  showOnly("row");
  byId("editing").hidden = !row.answered;
  const earlier = row.own ? ["You answered ", stressed(row.own.label)] : ["Someone else has answered this row"];
  byId("editing-text").replaceChildren(...earlier, ". Answer again to change it.");
  byId("row-id").textContent = `id ${row.id}`;
  byId("fields").replaceChildren(...renderFields(row));
  byId("fields").scrollTop = 0;
  byId("show-source").hidden = !byId("fields").querySelector(".markdown");
  control.show(row, row.own?.label ?? undefined);
  // Someone who tabs to a class's button wants to stay there for the next row.
  const isOnButton = document.activeElement.matches(".choice:focus-visible");
  if (!isOnButton) (control.input ?? byId("fields")).focus({ preventScroll: true });
}

function showState(state) {
  document.body.dataset.state = state;
  document.body.ariaBusy = String(state === "saving" || state === "waiting");
  byId("undo").disabled = !sitting.canUndo;
  if (state === "naming") {
    showOnly("welcome");
    byId("name").select();
  } else if (state in RESTS) {
    showOnly("rest");
    [byId("rest-title").textContent, byId("rest-text").textContent] = RESTS[state];
    byId("resume").hidden = state !== "paused";
    byId("resume").focus();
  }
}

const view = {
  study: showStudy,
  state: showState,
  progress: showProgress,
  labeler(name) {
    storage[NAME] = tabStorage[NAME] = byId("who").textContent = byId("name").value = name;
    if (small.matches) showGuidelines(false);
  },
  turn({ row, progress }) {
    showProgress(progress);
    if (row) showRow(row);
  },
  clearStatus: () => setStatus(""),
  saving: () => setStatus("saving", "Saving…"),
  saved({ saved, overruled }) {
    const others = overruled ? ". Someone else has answered since, and theirs counts." : ". Someone else answered it too.";
    setStatus("saved", "Saved ", stressed(saved.label), saved.shared ? others : "");
  },
  undone(label, row) {
    setStatus("undone", "Undid ", stressed(label));
    // A list took many picks, and usually just one of them was wrong.
    if (!row.answered && Array.isArray(label)) control.show(row, label);
  },
  refused(message, isBadLabel) {
    setStatus("refused", message);
    byId("welcome-status").textContent = sitting.labeler ? "" : message;
    if (isBadLabel) control.restore?.();
  },
};

const sitting = new Sitting(view, storage);

function toggleSource() {
  byId("show-source").ariaPressed = String(byId("fields").classList.toggle("as-source"));
}

const shortcuts = {
  U: () => sitting.undo(),
  H: () => sitting.look(() => openHistory(sitting.labeler, said, (ticket) => sitting.open(ticket))),
  G: () => sitting.study.guidelines && showGuidelines(byId("guidelines").hidden),
  S: toggleSource,
};

function onKey(event) {
  if (!sitting.labeler || document.querySelector("dialog[open]") || event.isComposing) return;
  if (!byId("row").hidden && control.onKey?.(event)) return event.preventDefault();
  const isEmpty = !control.input?.value;
  // By position too: digits need Shift on some layouts, and Alt changes letters on a Mac.
  const place = /^(?:Digit|Key)(.)$/.exec(event.code)?.[1];
  const key = /^[a-z0-9?]$/i.test(event.key) ? event.key.toUpperCase() : place;
  const isCommand = event.ctrlKey || event.metaKey;
  let action;
  if (event.key === "Escape") action = sitting.turn?.row?.answered && (() => sitting.open());
  else if (event.key === "Enter") action = event.repeat && (() => {});
  else if (isCommand) action = key === "Z" && isEmpty && !event.shiftKey && shortcuts.U;
  else if (key === "?") action = isEmpty && (() => sitting.answer(null));
  else if (key in shortcuts && (event.altKey || !needsAlt(key))) action = shortcuts[key];
  else if (/^Page(Up|Down)$/.test(event.key)) action = () => scrollRow(event.key === "PageUp" ? -1 : 1);
  else if (!event.altKey && control.keys.includes(key)) action = () => control.press(key);
  if (action) {
    event.preventDefault();
    if (!event.repeat) action(); // a key that is held down labels one row
  } else if (event.key.length === 1 && event.key !== " " && !isCommand) {
    control.input?.focus();
  }
}

function scrollRow(direction) {
  const pane = byId("fields").querySelector(".members") ?? byId("fields");
  pane.scrollBy(0, 0.85 * direction * pane.clientHeight);
}

function renew() {
  if (Date.now() - lastActive < IDLE_MS) sitting.renew();
  else sitting.pause();
}

addEventListener("keydown", onKey);
for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(type, () => (lastActive = Date.now()), { passive: true });
}
byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  const name = byId("name").value.replace(/[\s\p{Cc}]+/gu, " ").trim();
  if (name) sitting.start(name);
};
byId("cant-tell").onclick = singleClick(() => sitting.answer(null));
byId("undo").onclick = singleClick(shortcuts.U, Infinity);
byId("show-history").onclick = shortcuts.H;
byId("show-guidelines").onclick = shortcuts.G;
byId("show-source").onclick = shortcuts.S;
byId("resume").onclick = byId("keep").onclick = () => sitting.open();
byId("who").onclick = () => {
  if (!sitting.leave()) return;
  view.clearStatus();
  showGuidelines(Boolean(sitting.study.guidelines));
};

keepTokenIn(storage);
await sitting.loadStudy();
const knownName = tabStorage[NAME] ?? storage[NAME];
if (knownName) sitting.start(knownName);
else showState(sitting.state);
setInterval(renew, (1000 * sitting.study.lease) / RENEWALS_PER_LEASE);
document.addEventListener("visibilitychange", () => document.hidden || renew());
