// A field that is typed in. It empties as it is sent, so what is typed during a save is kept.
import { element } from "../dom.js";

/** `submit` says whether the answer was taken. `update` follows every change of the text. */
export function entry(label, submit, update, ...before) {
  const typing = { autocomplete: "off", autocapitalize: "off", spellcheck: false, enterKeyHint: "go" };
  const input = element("input", { ...typing, placeholder: label, ariaLabel: label, oninput: update });
  const save = element("button", { className: "primary" }, "Save ", element("kbd", {}, "Enter"));
  const node = element("form", {}, ...before, element("div", { className: "entry" }, input, save));
  let sent = "";
  let isTypedAhead = false;

  function fill(text) {
    input.value = text;
    update();
    input.select();
  }

  function send(action) {
    if (!action()) return;
    sent = input.value;
    isTypedAhead = true;
    fill("");
  }

  node.onsubmit = (event) => {
    event.preventDefault();
    send(submit);
  };
  return {
    node,
    input,
    send,
    restore() {
      isTypedAhead = false;
      fill(sent);
    },
    /** For a new row. `text` is the answer that it already has. */
    start(text) {
      if (text !== undefined || !isTypedAhead) fill(text ?? "");
      isTypedAhead = false;
    },
  };
}
