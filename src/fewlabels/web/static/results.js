// The owner's view, refreshed as labels arrive.
import { attempt, keepTokenIn, openStorage, request } from "./api.js";
import { drawCurve } from "./curve.js";
import { byId, count, element } from "./dom.js";
import { showAgreement } from "./team.js";

const REFRESH_MS = 2000;
const MOST_IN_A_GRID = 12;
const MOST_LISTED = 30;

const cell = (content, properties = {}) => element("td", properties, ...[content].flat());
const heading = (text, scope) => element("th", { scope, dir: "auto" }, text);
const line = (...cells) => element("tr", {}, ...cells);

function percent(share) {
  if (share === null) return "?";
  return share > 0 && share < 0.0005 ? (100 * share).toPrecision(1) : (100 * share).toFixed(1);
}

const range = ({ low, high }) => `${percent(low)} to ${percent(high)}%`;

function showHeadline({ estimates: [first], curve }) {
  byId("metric").textContent = first.title;
  byId("figure").textContent = first.value === null ? "–" : first.figure;
  const labels = `${count(first.n_labels)} label${first.n_labels === 1 ? "" : "s"}`;
  byId("interval").textContent = first.value === null ? "" : `${first.interval}, from ${labels}`;
  byId("notes").replaceChildren(...first.notes.map((note) => element("li", {}, note)));
  byId("curve").replaceChildren(drawCurve(curve, byId("curve").clientWidth));
}

function showMetrics({ estimates }) {
  const rows = estimates.map(({ title, value, figure, interval, notes }) => {
    const detail = element("small", { className: "quiet" }, value === null ? notes[0] : interval);
    return line(element("th", { scope: "row" }, title, detail), cell(value === null ? "–" : figure));
  });
  byId("metrics").replaceChildren(...rows);
}

function showLabelers({ labelers, n_cant_tell, n_outstanding }) {
  const counts = [
    ...labelers.map(({ name, n_answers }) => [name ?? "No name", n_answers]),
    ["Of these, can't tell", n_cant_tell, "quiet"],
    ["Out for labeling", n_outstanding, "quiet"],
  ];
  const row = ([name, n, className = ""]) =>
    element("tr", { className }, heading(name, "row"), cell(count(n)));
  byId("labelers").replaceChildren(...counts.map(row));
}

function matrixGrid(confusion, classes) {
  const largest = Math.max(...confusion.map(({ share }) => share));
  const shaded = (entry) => {
    const title = `Label ${entry.label}, predicted ${entry.prediction}: ${range(entry)}`;
    const className = entry.label === entry.prediction ? "right" : "wrong";
    const detail = classes.length <= 5 ? [element("small", {}, range(entry))] : [];
    const figure = entry.n_labels || entry.share >= 0.005 ? percent(entry.share) : "·";
    const node = cell([figure, ...detail], { title, className });
    node.classList.toggle("unseen", !entry.n_labels);
    node.style.setProperty("--shade", `${55 * Math.sqrt(Math.max(entry.share, 0) / largest)}%`);
    return node;
  };
  const across = element("th", { colSpan: classes.length, className: "caption" }, "Predicted");
  return [
    line(cell(""), across),
    line(element("th", { className: "caption" }, "Label"), ...classes.map((name) => heading(name, "col"))),
    ...classes.map((name) =>
      line(heading(name, "row"), ...confusion.filter(({ label }) => label === name).map(shaded)),
    ),
  ];
}

function matrixList(confusion) {
  const errors = confusion.filter(({ label, prediction }) => label !== prediction);
  return [
    line(...["Label", "Predicted", "Share", "95% interval"].map((name) => heading(name, "col"))),
    ...errors
      .sort((a, b) => b.share - a.share)
      .slice(0, MOST_LISTED)
      .map((one) => line(...[one.label, one.prediction, `${percent(one.share)}%`, range(one)].map((text) => cell(text)))),
  ];
}

function showMatrix({ confusion, classes }) {
  const isGrid = classes.length <= MOST_IN_A_GRID;
  const hint = isGrid
    ? "Estimated percent of the pool. No label has fallen in the gray cells yet."
    : "The largest kinds of error seen so far, as estimated shares of the pool.";
  byId("by-class").hidden = !classes.length;
  byId("matrix-hint").textContent = confusion.length ? hint : "It appears with the first labels.";
  byId("matrix").className = isGrid ? "grid" : "errors";
  const rows = !confusion.length ? [] : isGrid ? matrixGrid(confusion, classes) : matrixList(confusion);
  byId("matrix").replaceChildren(...rows);
}

function showClasses({ classes }) {
  const rest = classes.length - MOST_LISTED;
  byId("classes").textContent =
    classes.slice(0, MOST_LISTED).join(", ") + (rest > 0 ? ` and ${count(rest)} more` : "");
}

let shown = "";

async function refresh() {
  const results = document.hidden ? null : await request("results").catch(() => null);
  if (!document.hidden) byId("waiting").hidden = true;
  const version = results && JSON.stringify([results, innerWidth]);
  if (results && version !== shown) {
    shown = version; // redrawing the same figures would drop a selection or a tooltip
    document.title = `Results · ${results.name}`;
    byId("study").textContent = results.name;
    byId("results").hidden = false;
    for (const show of [showHeadline, showMetrics, showLabelers, showAgreement, showMatrix, showClasses]) show(results);
  }
  setTimeout(refresh, REFRESH_MS);
}

/** One try: the owner is there to press again, and is told so. */
async function changeClasses(route, done) {
  const name = byId("class-name").value.trim();
  try {
    const study = await attempt(route, { name });
    showClasses(study);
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

// For this tab only, so that a labeler who uses the same browser later is not the owner.
keepTokenIn(openStorage("sessionStorage"));
refresh();
