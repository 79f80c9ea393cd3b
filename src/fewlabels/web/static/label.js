// The labeling page: it shows a sitting, and turns keys and clicks into its moves.
import { keepTokenIn, openStorage } from "./api.js";
import { makeControl } from "./controls/index.js";
import { setText } from "./controls/entry.js";
import { byId, count, element } from "./dom.js";
import { openHistory } from "./history.js";
import { Gate, KeyReader, dropSecondClicks, stop } from "./intent.js";
import { renderFields } from "./row/fields.js";
import { goBack, play, playOrPause } from "./row/sounds.js";
import { Sitting } from "./sitting.js";
import { Work } from "./work.js";

const IDLE_MS = 15 * 60_000; // after which a page left open stops renewing its row
const RENEWALS_PER_LEASE = 15;
const PAGE_BUTTONS = "#tools, #undo, #editing, #row-foot";
const TYPING_MS = 600; // between two keys of one word or number
const WORDS = {
  labeling: {
    naming: ["Who is labeling?", "Your name keeps your rows and your history apart from everyone else's."],
    finished: ["Nothing left to label", "Every row has an answer, or is with someone else. Thank you!"],
  },
  review: {
    naming: ["Who is reviewing?", "This is the expert's review. If you came to label, ask the study's owner first."],
    finished: ["Nothing left to review", "Every row has a review, is with someone else, or was labeled by you. Thank you!"],
  },
};
const PAUSED = ["Paused", "Your answers are saved. Your work on this row is kept, unless someone else takes the row meanwhile."];

const storage = openStorage("localStorage");
const tabStorage = openStorage("sessionStorage");
const small = matchMedia("(max-width: 860px), (max-height: 480px)");

let control;
let reader; // of the control's keys
let shown = {}; // the study as the page last described it
let lastActive = Date.now();

const said = (label) => (label === null ? "can't tell" : control.words(label));
const stressed = (label) => element("strong", { dir: "auto" }, said(label));
const needsAlt = (key) => Boolean(control.input) || control.keys.has(key);
const isReady = () => sitting.state === "showing" && gate.isOpen;
// A reviewer is named anew in each tab, or a labeler who reloads would become the expert.
const nameKey = () => (sitting.study.review ? `fewlabels.name.${sitting.identity}` : "fewlabels.name");
const nameStores = () => (sitting.study.review ? [tabStorage] : [tabStorage, storage]);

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
  const labels = ({ classes, label_type, questions }) => JSON.stringify([classes, label_type, questions]);
  if (labels(study) !== labels(shown)) {
    control = makeControl(study, work);
    reader?.cancel();
    reader = new KeyReader(control.keys);
    byId("choices").replaceChildren(control.node);
    showKeys();
    if (sitting.turn?.row) showRow(sitting.turn.row);
  }
  shown = study;
}

function showKeys() {
  for (const hint of document.querySelectorAll("[data-key]")) {
    hint.textContent = (needsAlt(hint.dataset.key) ? "Alt+" : "") + hint.dataset.key;
  }
}

const startFrom = (row, { label, comment = "" }) => ({ ...control.start(row, label ?? undefined), comment });
const focusAnswer = () => (control.input ?? byId("fields")).focus({ preventScroll: true });
const isCommenting = () => document.activeElement === byId("comment");

function showProgress({ own, total }) {
  const { goal, review } = sitting.study;
  const parts = [goal ? `${count(total)} of ${count(goal)}` : `${count(total)} ${review ? "reviewed" : "answered"}`];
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
  Object.assign(byId("row").dataset, { ticket: row.ticket, id: row.id });
  byId("fields").replaceChildren(...renderFields(row));
  byId("fields").scrollTop = 0;
  control.show(row);
  byId("show-source").hidden = !byId("fields").querySelector(".markdown");
  reader.cancel();
  gate.hold();
  const name = JSON.stringify([sitting.identity, sitting.labeler.toUpperCase(), row.id]);
  byId("comment").blur();
  work.open(name, row.own, startFrom(row, row.own ?? {}));
  play();
  if (row.own) control.input?.select();
  // Someone who tabs to a class's button wants to stay there for the next row.
  const isOnButton = document.activeElement.matches(".choice:focus-visible");
  if (!isOnButton) focusAnswer();
}

function showReadiness() {
  const { state } = sitting;
  const isBusy = state === "saving" || state === "waiting" || (state === "showing" && !gate.isOpen);
  document.body.ariaBusy = byId("choices").ariaDisabled = byId("cant-tell").ariaDisabled = String(isBusy);
  byId("undo").disabled = !sitting.canUndo && !(state === "showing" && work.canUndo);
}

function showState(state) {
  document.body.dataset.state = state;
  showReadiness();
  const words = { ...WORDS[sitting.study.review ? "review" : "labeling"], paused: PAUSED }[state];
  if (state === "naming") {
    showOnly("welcome");
    [byId("welcome-title").textContent, byId("welcome-text").textContent] = words;
    byId("name").select();
  } else if (words) {
    showOnly("rest");
    [byId("rest-title").textContent, byId("rest-text").textContent] = words;
    byId("resume").hidden = state !== "paused";
    byId("resume").focus();
  }
}

const view = {
  study: showStudy,
  state: showState,
  progress: showProgress,
  labeler(name) {
    for (const store of nameStores()) store[nameKey()] = name;
    byId("who").textContent = byId("name").value = name;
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
  undone({ label, comment }, row) {
    setStatus("undone", "Undid ", stressed(label));
    // A list took many picks, and usually just one of them was wrong.
    const isKept = Array.isArray(label) || control.isLaborious;
    if (!row.answered && label !== null && (isKept || comment)) work.reset(startFrom(row, { label: isKept ? label : undefined, comment }));
  },
  refused(message, isBadLabel) {
    setStatus("refused", message);
    byId("welcome-status").textContent = sitting.labeler ? "" : message;
    if (isBadLabel) control.input?.select();
  },
};

const sitting = new Sitting(view, storage);
const gate = new Gate(showReadiness);
const work = new Work({ isReady, answer, hold: () => gate.hold(), draw }, storage);

function draw(draft) {
  setText(byId("comment"), draft.comment);
  byId("comment").hidden = !draft.comment && !isCommenting();
  if (!isCommenting()) control.draw(draft); // which may move the focus
  showKeys();
  showReadiness();
}

/** After "can't tell" the draft is kept, so that Undo brings it back. */
function answer(label) {
  return isReady() && sitting.answer(label, work.draft.comment.trim(), label === null ? undefined : work.forgetter());
}

const cantTell = () => (control.cantTell ? control.cantTell() : answer(null));

function undo() {
  if (reader.typed) return reader.cancel();
  if (sitting.state !== "showing" || !work.canUndo) return sitting.undo();
  work.undo();
  setStatus("undone", "Undid your last step in this row");
}

function keepAnswer() {
  const forget = work.forgetter();
  if (sitting.open()) forget();
}

/** Input that began before the row could be read is dropped to its end. */
function turnAway(event) {
  stop(event);
  gate.hold(control.input && event.type === "keydown" ? TYPING_MS : undefined);
  if (!event.repeat) sayUnused(sitting.state === "showing" ? "Too quick. That was not used." : "Still busy. That was not used.");
}

function sayUnused(words) {
  byId("too-soon").textContent = words;
  byId("too-soon").animate([{ opacity: 1 }, { opacity: 1, offset: 0.8 }, {}], 1800);
}

function toggleSource() {
  byId("show-source").ariaPressed = String(byId("fields").classList.toggle("as-source"));
}

const shortcuts = {
  U: undo,
  H: () => sitting.look(() => openHistory(sitting.labeler, said, (ticket) => sitting.open(ticket))),
  G: () => sitting.study.guidelines && showGuidelines(byId("guidelines").hidden),
  S: toggleSource,
  C: () => sitting.state === "showing" && Object.assign(byId("comment"), { hidden: false }).focus(),
  P: playOrPause,
  B: goBack,
};

/** By position too: digits need Shift on some layouts, and Alt changes letters on a Mac. */
function keyOf(event) {
  const isMeant = /^[a-z0-9?]$/i.test(event.key) || reader.takes(event.key);
  return isMeant ? event.key.toUpperCase() : /^(?:Digit|Key)(.)$/.exec(event.code)?.[1];
}

/** What a key does that gives no label. */
function commandFor(event, key) {
  if (event.ctrlKey || event.metaKey) return key === "Z" && !event.shiftKey ? undo : undefined;
  if (key in shortcuts && (event.altKey || !needsAlt(key))) return shortcuts[key];
  if (/^Page(Up|Down)$/.test(event.key)) return () => scrollRow(event.key === "PageUp" ? -1 : 1);
}

function onCommentKey(event) {
  if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
  event.preventDefault();
  focusAnswer();
  work.redraw();
}

function onKey(event) {
  if (!sitting.labeler || document.querySelector("dialog[open]") || event.isComposing || event.key === "Shift") return;
  if (isCommenting() && !event.altKey) return onCommentKey(event);
  const key = keyOf(event);
  const command = commandFor(event, key);
  const act = (action) => {
    event.preventDefault();
    if (!event.repeat) action(); // a key that is held down labels one row
  };
  const isPlain = !event.altKey && !event.ctrlKey && !event.metaKey;
  if (reader.typed && isPlain && command !== undo && !reader.takes(key)) {
    reader.finish();
    if (event.key === "Enter" && !isReady()) return stop(event); // it only ended the number
  }
  if (command) return act(command);
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (byId("row").hidden) return;

  const isLetter = event.key.length === 1 && !event.ctrlKey && !event.metaKey;
  const isForRow = (isLetter || /^(Enter|Backspace|Delete)$/.test(event.key)) && !(event.target.closest(PAGE_BUTTONS) && /^(Enter| )$/.test(event.key));
  if (isForRow && !isReady()) turnAway(event);
  else if (control.onKey?.(event)) event.preventDefault();
  else if (event.key === "Escape" && sitting.turn.row.answered) act(keepAnswer);
  else if (isLetter && key === "?" && ((control.cantTell && !control.isLaborious) || !control.input?.value)) act(cantTell);
  else if (isPlain && reader.takes(key)) act(() => reader.press(key));
  else if (isLetter && event.key !== " ") control.input?.focus();
}

function onClick(event) {
  reader?.cancel();
  if (!isReady() && event.target.closest("#choices, #cant-tell, .picks, .marking")) turnAway(event);
}

function scrollRow(direction) {
  const pane = byId("fields").querySelector(".members") ?? byId("fields");
  pane.scrollBy(0, 0.85 * direction * pane.clientHeight);
}

function renew() {
  if (Date.now() - lastActive < IDLE_MS) sitting.renew();
  else sitting.pause();
}

dropSecondClicks(() => sayUnused("A double click counts once."));
addEventListener("click", onClick, true);
addEventListener("keydown", onKey);
for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(type, () => (lastActive = Date.now()), { passive: true });
}
byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  const name = byId("name").value.replace(/[\s\p{Cc}]+/gu, " ").trim();
  if (name) sitting.start(name);
};
byId("cant-tell").onclick = cantTell;
byId("undo").onclick = undo;
byId("show-history").onclick = shortcuts.H;
byId("show-guidelines").onclick = shortcuts.G;
byId("show-source").onclick = shortcuts.S;
byId("show-comment").onclick = shortcuts.C;
byId("play").onclick = playOrPause;
byId("back").onclick = goBack;
byId("comment").oninput = () => work.type("comment", { comment: byId("comment").value });
byId("resume").onclick = () => sitting.open();
byId("keep").onclick = keepAnswer;
byId("who").onclick = () => {
  if (!sitting.leave()) return;
  view.clearStatus();
  showGuidelines(Boolean(sitting.study.guidelines));
};

keepTokenIn(storage);
await sitting.loadStudy();
const knownName = nameStores().map((store) => store[nameKey()]).find(Boolean);
if (knownName) sitting.start(knownName);
else showState(sitting.state);
setInterval(renew, (1000 * sitting.study.lease) / RENEWALS_PER_LEASE);
document.addEventListener("visibilitychange", () => document.hidden || renew());
