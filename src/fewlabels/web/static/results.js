// The owner's view, refreshed as labels arrive.
import { Refused, attempt, keepTokenIn, openStorage, request } from "./api.js";
import { drawCurve } from "./curve.js";
import { byId, count, element } from "./dom.js";
import { showMatrix } from "./matrix.js";
import { showRanking } from "./ranking.js";
import { showAgreement } from "./team.js";

const REFRESH_MS = 2000;
const MOST_LISTED = 30;

const cell = (content, properties = {}) => element("td", properties, ...[content].flat());
const heading = (text, scope) => element("th", { scope }, element("bdi", {}, text));
const line = (...cells) => element("tr", {}, ...cells);
// A long identifier wraps at its underscores, rather than inside a word.
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

function showHeadline({ estimates: [first], curve, refusals, board }) {
  byId("refusals").textContent = refusals.join(" ");
  byId("refusals").hidden = !refusals.length;
  byId("metrics-card").hidden = !first;
  byId("headline").hidden = !first || Boolean(board);
  if (byId("headline").hidden) return;
  byId("metric").replaceChildren(...breakable(first.title));
  byId("figure").textContent = first.value === null ? "–" : first.figure;
  const labels = `${count(first.n_labels)} label${first.n_labels === 1 ? "" : "s"}`;
  byId("interval").textContent = first.value === null ? "" : `${first.interval}, from ${labels}`;
  byId("meaning").textContent = first.meaning;
  byId("notes").replaceChildren(...[first.count, ...first.notes].filter(Boolean).map((note) => element("li", {}, note)));
  byId("curve").hidden = !curve.length && first.value !== null; // as after a review
  byId("curve").replaceChildren(drawCurve(curve, byId("curve").clientWidth));
}

function showMetrics({ estimates, footnotes }) {
  const rows = estimates.map(({ title, value, figure, interval, mark }) => {
    const detail = element("small", { className: "quiet" }, value === null ? "" : interval);
    const shown = [value === null ? "–" : figure, element("sup", {}, mark)];
    return line(element("th", { scope: "row" }, ...breakable(title), detail), cell(shown));
  });
  byId("metrics").replaceChildren(...rows);
  const note = ({ mark, text }) => element("li", {}, element("sup", {}, mark), ` ${text}`);
  byId("footnotes").replaceChildren(...footnotes.map(note));
}

function showCounts({ counts, labelers }) {
  const counted = ({ name, n, meaning }) => {
    const properties = { title: meaning, className: name.startsWith(" ") ? "quiet part" : "" };
    return element("tr", properties, heading(name.trim(), "row"), cell(count(n)));
  };
  const several = (n, noun) => (n ? [`${count(n)} ${noun}${n === 1 ? "" : "s"}`] : []);
  const person = ({ name, n_answers, n_reviews }) =>
    line(heading(name, "row"), cell([...several(n_answers, "answer"), ...several(n_reviews, "review")].join(", ")));
  byId("counts").replaceChildren(...counts.map(counted));
  byId("labelers").replaceChildren(...labelers.map(person));
  byId("people").hidden = !labelers.length;
}

function showClasses({ classes }) {
  byId("new-class").hidden = !classes.length;
  const rest = classes.length - MOST_LISTED;
  const names = classes.slice(0, MOST_LISTED).flatMap((name) => [", ", element("bdi", {}, name)]);
  byId("classes").replaceChildren(...names.slice(1), rest > 0 ? ` and ${count(rest)} more` : "");
}

function showRefusal(error) {
  Object.assign(byId("waiting"), { hidden: !(error instanceof Refused), textContent: error.message });
}

function showQuestions({ question_names: names }) {
  const { value } = byId("question");
  byId("question").hidden = names.length < 2;
  byId("question").replaceChildren(...names.map((name) => new Option(name === "all_pass" ? "All questions together" : name, name, false, name === value)));
}

let [shown, timer] = ["", null];

async function refresh() {
  const question = byId("question").value;
  const route = question ? `results?${new URLSearchParams({ question })}` : "results";
  const results = document.hidden ? null : await request(route).catch(showRefusal);
  if (question !== byId("question").value) return; // another has been asked for since
  if (results) byId("waiting").hidden = true;
  const version = results && JSON.stringify([results, innerWidth]);
  if (results && version !== shown) {
    shown = version; // redrawing the same figures would drop a selection or a tooltip
    document.title = `Results · ${results.name}`;
    byId("study").textContent = results.name;
    byId("results").hidden = false;
    for (const show of [showRanking, showHeadline, showMetrics, showCounts, showAgreement, showMatrix, showClasses, showQuestions]) show(results);
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

/** One try: the owner is there to press again, and is told so. */
async function changeClasses(route, done) {
  const name = byId("class-name").value.trim();
  byId("class-status").textContent = ""; // it spoke of the last change, not of this one
  try {
    const study = await attempt(route, { name, question: byId("question").value || undefined });
    showClasses(study.questions?.find((one) => one.name === byId("question").value) ?? study);
    byId("class-name").value = "";
    byId("class-status").textContent = study.added === false ? `The study has "${name}" already.` : done;
  } catch (error) {
    byId("class-status").textContent = error.status ? error.message : `${error.message} Try again.`;
  }
}

byId("new-class").onsubmit = (event) => {
  event.preventDefault();
  if (event.submitter === byId("remove-class")) changeClasses("classes/remove", "It is removed.");
  else changeClasses("classes", "Labelers can choose it now.");
};

byId("question").onchange = refresh;

// For this tab only, so that a labeler who uses the same browser later is not the owner.
keepTokenIn(openStorage("sessionStorage"));
refresh();
