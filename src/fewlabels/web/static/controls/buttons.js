// A button and a key for each of a few labels.
import { element, singleClick } from "../dom.js";

/** A label of one digit or letter is its own key, and no other's: 2 never means 10, nor B C. */
export function keysFor(labels) {
  const names = labels.map((label) => label.toUpperCase());
  const hasNumbers = names.some((name) => /^-?\d+$/.test(name));
  const spare = [...(hasNumbers ? "ABCDEFIJKLMNOP" : "1234567890")].filter((key) => !names.includes(key));
  const isOwnKey = (name) => /^[0-9A-Z]$/.test(name) && names.indexOf(name) === names.lastIndexOf(name);
  return names.map((name) => {
    const key = hasNumbers && isOwnKey(name) ? name : spare.shift();
    return isOwnKey(name) && key !== name ? [key, name] : [key];
  });
}

export function classButtons({ classes }, choose) {
  return buttons(classes, keysFor(classes), String, choose);
}

/** Each label has a list of `keys`, whose first is shown. */
export function buttons(labels, keys, words, choose) {
  const nodes = labels.map((label, index) => {
    const key = element("kbd", { ariaHidden: "true" }, keys[index][0]);
    const properties = { className: "choice", ariaKeyShortcuts: keys[index].join(" ") };
    const button = element("button", properties, element("span", { dir: "auto" }, words(label)), key);
    button.onclick = singleClick(() => pick(index));
    return button;
  });
  function pick(index) {
    if (!choose(labels[index])) return;
    nodes[index].animate([{ background: "var(--accent)", color: "var(--card)" }, {}], 260);
  }
  const longest = Math.max(...labels.map((label) => words(label).length));
  const isTerse = labels.length > 4 && longest <= 3;
  const node = element("div", { className: isTerse ? "buttons terse" : "buttons" }, ...nodes);
  // As few rows as the names allow, and those evenly filled.
  const even = (most) => Math.ceil(labels.length / Math.ceil(labels.length / most));
  node.style.setProperty("--wide", even(isTerse ? 11 : longest <= 9 ? 5 : longest <= 16 ? 4 : 3));
  node.style.setProperty("--narrow", even(isTerse ? 6 : longest <= 11 ? 3 : 2));
  return {
    node,
    words,
    keys: keys.flat(),
    press: (key) => pick(keys.findIndex((own) => own.includes(key))),
    show(_, current) {
      nodes.forEach((button, index) => button.classList.toggle("current", labels[index] === current));
    },
  };
}
