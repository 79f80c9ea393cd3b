// Stretches of the row's text, each with a class. Offsets count code points, as the server's do.
import { byId, element } from "../dom.js";
import { isEnter, palette, saving } from "./palette.js";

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

export function spans({ classes, label_type }, choose) {
  let [text, letters, pieces, words, marked] = ["", [], [], [], []];
  let [anchor, cursor, isSelected, isDragging] = [0, -1, false, false];
  const surface = element("p", { className: "text marking", dir: "auto" });
  const chips = element("div", { className: "chips", role: "list", ariaLabel: "Your spans" });
  const choices = palette(classes, mark);
  const snap = element("button", { className: "pick", ariaPressed: "true", onclick: toggleSnap }, "Whole words");
  const saver = saving(HELP, doubt, () => choose(marked));
  saver.node.prepend(snap);

  const selection = () => ({ start: words[Math.min(anchor, cursor)].start, end: words[Math.max(anchor, cursor)].end });
  const overlap = (a, b) => a.start < b.end && b.start < a.end;
  const wordAt = (event) => words.findIndex(({ node }) => node === document.elementFromPoint(event.clientX, event.clientY));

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

  function setMarked(spans) {
    marked = spans.sort((a, b) => a.start - b.start || a.end - b.end);
    isSelected = false;
    chips.replaceChildren(...marked.map(chip));
    paint();
  }

  function chip(span) {
    const said = `${span.label}: ${letters.slice(span.start, span.end).join("")}`;
    const drop = element("button", { className: "plain drop", ariaLabel: `Remove ${said}` }, "×");
    drop.onclick = () => setMarked(marked.filter((other) => other !== span));
    return element("span", { className: "tag", role: "listitem", dir: "auto" }, said, drop);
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
    setMarked([...marked.filter((span) => span.start !== start || span.end !== end), { start, end, label }]);
  }

  function lay() {
    pieces = cut(text, snap.ariaPressed === "true" ? "word" : "grapheme");
    words = pieces.filter((piece) => !piece.isBlank);
    surface.replaceChildren();
    for (const { node } of pieces) surface.append(node);
    cursor = -1;
    setMarked(marked);
  }

  function toggleSnap() {
    snap.ariaPressed = String(snap.ariaPressed !== "true");
    lay();
  }

  // A finger that drags scrolls the text, so it selects by a tap at each end.
  let isMouse = true;
  surface.onpointerdown = (event) => {
    isMouse = event.pointerType === "mouse";
    isDragging = isMouse && !event.button && wordAt(event) >= 0;
    if (isDragging) select(wordAt(event), event.shiftKey);
  };
  surface.onpointermove = (event) => {
    isDragging &&= event.buttons === 1;
    const index = isDragging ? wordAt(event) : -1;
    if (index >= 0 && index !== cursor) select(index, true);
  };
  surface.onclick = (event) => {
    const index = words.findIndex(({ node }) => node === event.target);
    if (isMouse) return;
    if (index < 0 || (isSelected && index === cursor)) setMarked(marked);
    else select(index, anchor === cursor);
  };

  function onKey(event) {
    if (isEnter(event)) return choices.pickTyped() || (saver.save(), true);
    if (choices.input?.value || event.altKey || event.ctrlKey || event.metaKey) return false;
    const forward = surface.matches(":dir(rtl)") ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 10, ArrowUp: -10 }[event.key];
    if (step) select(cursor + step, event.shiftKey);
    else if (!isSelected) return false;
    else if (event.key === "Escape") setMarked(marked);
    else if (["Backspace", "Delete"].includes(event.key)) setMarked(marked.filter((span) => !overlap(span, selection())));
    else return false;
    return true;
  }

  return {
    node: element("div", { className: "several" }, chips, ...choices.nodes, saver.node),
    input: choices.input,
    keys: choices.keys,
    press: choices.press,
    onKey,
    words: (label) => label.map((span) => span.label).join(", ") || "no spans",
    show({ fields }, current) {
      text = fields.find(({ name }) => name === label_type.text).text;
      letters = [...text];
      marked = (current ?? []).map(({ start, end, label }) => ({ start, end, label: String(label) }));
      const block = [...byId("fields").children].find(({ dataset }) => dataset.field === label_type.text);
      block.replaceChildren(block.firstChild, surface);
      lay();
    },
  };
}
