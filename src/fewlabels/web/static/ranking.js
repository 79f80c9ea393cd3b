// The leaderboard: whom to choose, and each candidate's interval on one axis.
import { byId, count, element } from "./dom.js";

function bar(span) {
  const track = element("div", { className: "track" });
  if (!span) return track;
  const [low, value, high] = span.map((share) => `${100 * share}%`);
  const [range, dot] = [element("span", { className: "range" }), element("span", { className: "dot" })];
  Object.assign(range.style, { left: low, right: `calc(100% - ${high})` });
  dot.style.left = value;
  track.append(range, dot);
  return track;
}

function line({ name, role, ranks, figure, interval, mark, n_labels, span }) {
  return element(
    "tr",
    { className: role },
    element("th", { scope: "row" }, element("bdi", {}, name)),
    element("td", {}, ranks),
    element("td", { className: "value" }, figure, element("sup", {}, mark)),
    element("td", { className: "wide" }, interval),
    element("td", { className: "wide" }, count(n_labels)),
    element("td", { className: "span", title: interval }, bar(span)),
  );
}

export function showRanking({ board }) {
  byId("ranking").hidden = !board;
  if (!board) return;
  byId("advice").textContent = board.advice;
  byId("ranked-by").textContent = board.metric;
  byId("ranking-axis").replaceChildren(...board.axis.map((end) => element("span", {}, end)));
  byId("ranking-rows").replaceChildren(...board.rows.map(line));
  const note = ([mark, text]) => element("li", {}, element("sup", {}, mark), ` ${text}`);
  byId("ranking-notes").replaceChildren(...[["", board.caption], ...board.notes].map(note));
}
