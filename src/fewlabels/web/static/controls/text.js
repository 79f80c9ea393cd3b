// A text, such as a transcript. Enter saves, and Shift+Enter starts a new line.
import { element } from "../dom.js";
import { setText } from "./entry.js";
import { saving } from "./palette.js";

export function text(_, work) {
  const typing = { autocapitalize: "off", spellcheck: false, enterKeyHint: "go", dir: "auto", rows: 2 };
  const input = element("textarea", { ...typing, placeholder: "The true text", ariaLabel: "The true text" });
  input.oninput = () => work.type("typed", { typed: input.value });
  const doubt = () => (work.draft.typed.trim() ? undefined : "Nothing is typed. Save again to answer that there is no text.");
  const saver = saving("Shift+Enter starts a new line.", work, doubt, () => work.answer(work.draft.typed));
  return {
    node: element("div", { className: "several" }, input, saver.node),
    input,
    isLaborious: true,
    onKey: (event) => !event.shiftKey && saver.onEnter(event),
    needsArrow: (step) => input.selectionStart !== (step > 0 ? input.value.length : 0),
    words: (label) => (label.length > 60 ? `${label.slice(0, 59)}…` : label || "no text"),
    start: (_, label) => ({ typed: label ?? "" }),
    draw({ typed }) {
      setText(input, typed);
      saver.calm();
    },
  };
}
