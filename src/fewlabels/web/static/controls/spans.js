// Stretches of the row's text, each with a class. Offsets count code points, as the server's do.
import { byId, element } from "../dom.js";
import { chip, palette, saving } from "./palette.js";

const HELP = "Select words (drag, tap the first and last, or Shift and arrows), then choose a class.";

/** The text in pieces that a span takes whole: words, or else single letters. */
function cut(text, granularity) {
  let end = 0;
  return [...new Intl.Segmenter(undefined, { granularity }).segment(text)].map(({ segment }) => {
    const start = end;
    end += [...segment].length;
    return { start, end, isBlank: !segment.trim(), node: element("span", {}, segment) };
  });
}

export function spans({ classes, label_type }, work) {
  let [text, letters, pieces, words, marked] = ["", [], [], [], []];
  let [anchor, cursor, isSelected, dragStart] = [0, -1, false, null];
  const surface = element("p", { className: "text marking", dir: "auto" });
  const chips = element("div", { className: "chips", role: "list", ariaLabel: "Your spans" });
  const choices = palette(classes, work, mark);
  const snap = element("button", { className: "pick", ariaPressed: "true", onclick: toggleSnap }, "Whole words");
  const saver = saving(HELP, work, doubt, () => work.answer(marked), choices);
  saver.node.prepend(snap);

  const selection = () => ({ start: words[Math.min(anchor, cursor)].start, end: words[Math.max(anchor, cursor)].end });
  const overlap = (a, b) => a.start < b.end && b.start < a.end;
  const drop = (isDropped) => work.change({ marked: marked.filter((span) => !isDropped(span)) });

  function doubt() {
    if (isSelected) return "The selected words have no class. Choose one, or save again to leave them out.";
    return marked.length ? undefined : "Nothing is marked. Save again to answer “no spans”.";
  }

  function paint() {
    const selected = isSelected && selection();
    for (const piece of pieces) {
      const over = marked.filter((span) => overlap(span, piece));
      piece.node.classList.toggle("word", !piece.isBlank);
      piece.node.classList.toggle("marked", over.length > 0);
      piece.node.classList.toggle("selected", Boolean(selected) && overlap(selected, piece));
      const ending = over.filter((span) => span.end <= piece.end).map((span) => span.label);
      if (ending.length) piece.node.dataset.classes = ending.join(", ");
      else delete piece.node.dataset.classes;
    }
    saver.calm();
  }

  function draw(draft) {
    isSelected &&= draft.marked === marked; // typing a class's name leaves the selection be
    marked = draft.marked;
    const said = (span) => `${span.label}: ${letters.slice(span.start, span.end).join("")}`;
    chips.replaceChildren(...marked.map((span) => chip(said(span), () => drop((other) => other === span))));
    choices.draw(draft.typed);
    paint();
  }

  function deselect() {
    isSelected = false;
    paint();
  }

  function select(index, extend) {
    if (!words.length) return;
    cursor = Math.max(0, Math.min(index, words.length - 1));
    if (!(extend && isSelected)) anchor = cursor;
    isSelected = true;
    paint();
    words[cursor].node.scrollIntoView({ block: "nearest" });
  }

  function mark(label) {
    if (!isSelected) return saver.say("Select some words first.");
    const { start, end } = selection();
    cursor = Math.max(anchor, cursor);
    const others = marked.filter((span) => span.start !== start || span.end !== end);
    return { marked: [...others, { start, end, label }].sort((a, b) => a.start - b.start || a.end - b.end) };
  }

  function lay() {
    pieces = cut(text, snap.ariaPressed === "true" ? "word" : "grapheme");
    words = pieces.filter((piece) => !piece.isBlank);
    surface.replaceChildren();
    for (const { node } of pieces) surface.append(node);
    [cursor, dragStart] = [-1, null];
    deselect();
  }

  function toggleSnap() {
    snap.ariaPressed = String(snap.ariaPressed !== "true");
    lay();
  }

  /** The piece under the pointer. Beside the text, an empty one at the nearer end of the nearest. */
  function pieceAt({ target, clientX: x, clientY: y }) {
    const under = pieces.find(({ node }) => node === target);
    if (under) return under;
    let [nearest, least] = [null, Infinity];
    for (const piece of pieces) {
      for (const { left, right, top, bottom } of piece.node.getClientRects()) {
        const distance = 1000 * Math.max(top - y, y - bottom, 0) + Math.max(left - x, x - right, 0); // its own line first
        if (distance >= least) continue;
        const isBefore = surface.matches(":dir(rtl)") ? x > right : x < left;
        const isAfter = surface.matches(":dir(rtl)") ? x < left : x > right;
        least = distance;
        nearest = { start: isAfter ? piece.end : piece.start, end: isBefore ? piece.start : piece.end };
      }
    }
    return nearest;
  }

  function dragTo(piece) {
    const stretch = { start: Math.min(dragStart.start, piece.start), end: Math.max(dragStart.end, piece.end) };
    const ends = [words.findIndex((word) => overlap(word, stretch)), words.findLastIndex((word) => overlap(word, stretch))];
    const [from, to] = piece.start < dragStart.start ? ends.reverse() : ends;
    if (from < 0) return deselect();
    if (isSelected && from === anchor && to === cursor) return;
    [anchor, isSelected] = [from, true];
    select(to, true);
  }

  // A finger that drags scrolls the text, so it selects by a tap at each end.
  let isMouse = true;
  surface.onpointerdown = (event) => {
    isMouse = event.pointerType === "mouse";
    const piece = isMouse && !event.button && work.isReady ? pieceAt(event) : null;
    dragStart = piece && event.shiftKey && isSelected ? words[anchor] : piece;
    if (event.target !== surface && piece) dragTo(piece);
  };
  surface.onpointermove = (event) => {
    if (event.buttons !== 1) dragStart = null;
    if (dragStart) dragTo(pieceAt(event));
  };
  surface.onclick = (event) => {
    const index = words.findIndex(({ node }) => node === event.target);
    if (isMouse) return;
    if (index < 0 || (isSelected && index === cursor)) deselect();
    else select(index, anchor === cursor);
  };

  function onKey(event) {
    if (saver.onEnter(event)) return true;
    if (choices.input?.value || event.altKey || event.ctrlKey || event.metaKey) return false;
    const forward = surface.matches(":dir(rtl)") ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 10, ArrowUp: -10 }[event.key];
    if (step) select(cursor + step, event.shiftKey);
    else if (!isSelected) return false;
    else if (event.key === "Escape") deselect();
    else if (["Backspace", "Delete"].includes(event.key)) drop((span) => overlap(span, selection()));
    else return false;
    return true;
  }

  return {
    node: element("div", { className: "several" }, chips, ...choices.nodes, saver.node),
    input: choices.input,
    keys: choices.keys,
    onKey,
    needsArrow: () => isSelected,
    words: (label) => label.map((span) => span.label).join(", ") || "no spans",
    start: (_, spans) => ({ marked: (spans ?? []).map(({ start, end, label }) => ({ start, end, label: String(label) })), typed: "" }),
    draw,
    show({ fields }) {
      text = fields.find(({ name }) => name === label_type.text).text;
      letters = [...text];
      const block = [...byId("fields").children].find(({ dataset }) => dataset.field === label_type.text);
      block.replaceChildren(block.firstChild, surface);
      lay();
    },
  };
}
