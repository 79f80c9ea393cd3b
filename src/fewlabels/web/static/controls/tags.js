// Any number of the classes. Keys toggle them, and Enter saves.
import { element } from "../dom.js";
import { isEnter, palette, saving } from "./palette.js";

export function tags({ classes }, choose) {
  let chosen = new Set();
  let saysNone = false;
  const choices = palette(classes, (name) => change(() => chosen.delete(name) || chosen.add(name)));
  const keys = choices.input ? [] : [...choices.keys, "0"];
  const hint = keys.length ? [element("kbd", { ariaHidden: "true" }, "0")] : [];
  const none = element("button", { className: "pick", onclick: toggleNone }, "No tags", ...hint);
  const doubt = () => (chosen.size || saysNone ? undefined : "No tag is chosen. Save again to answer “no tags”.");
  const saver = saving("Choose every tag that applies.", doubt, () => choose(classes.filter((name) => chosen.has(name))));
  saver.node.prepend(none);

  function change(action, isNone = false) {
    action();
    saysNone = isNone;
    none.ariaPressed = String(saysNone);
    choices.mark(chosen);
    saver.calm();
  }

  function toggleNone() {
    change(() => chosen.clear(), !saysNone);
  }

  return {
    node: element("div", { className: "several" }, ...choices.nodes, saver.node),
    input: choices.input,
    keys,
    press: (key) => (key === "0" ? toggleNone() : choices.press(key)),
    words: (label) => label.join(", ") || "no tags",
    show: (_, current) => change(() => (chosen = new Set(current?.map(String))), current?.length === 0),
    onKey: (event) => isEnter(event) && (choices.pickTyped() || (saver.save(), true)),
  };
}
