// The study's classes as buttons, for an answer that takes several picks and is then saved.
import { element } from "../dom.js";
import { findClasses } from "./search.js";

const KEYS = [..."123456789ABCDEFIJKLMNOPQRTVWXYZ"]; // but for the page's own, and 0 for "none"
const MOST_SHOWN = 60;

/** Each class has a key or, when there are too many for that, is found by typing. */
export function palette(classes, pick) {
  const hasKeys = classes.length <= KEYS.length;
  // A class that is one digit or letter is its own key, and no other's.
  const isOwnKey = (name) => KEYS.includes(name.toUpperCase()) && !classes.includes(name.toUpperCase(), classes.indexOf(name) + 1);
  const own = classes.map((name) => (isOwnKey(name) ? name.toUpperCase() : null));
  const spare = KEYS.filter((key) => !own.includes(key));
  const keys = hasKeys ? own.map((key, index) => (key && own.indexOf(key) === index ? key : spare.shift())) : [];
  const buttons = classes.map((name, index) => {
    const hint = hasKeys ? [element("kbd", { ariaHidden: "true" }, keys[index])] : [];
    const button = element("button", { className: "pick", onclick: () => pick(name) }, element("span", { dir: "auto" }, name), ...hint);
    button.ariaKeyShortcuts = keys[index] ?? null;
    return button;
  });
  const list = element("div", { className: "palette", role: "group", ariaLabel: "Classes" });
  const prompt = "Type to find a class, and press Enter";
  const input = hasKeys ? undefined : element("input", { placeholder: prompt, ariaLabel: prompt, autocomplete: "off", oninput: filter });
  let matches = classes;

  function filter() {
    const isPressed = (name) => buttons[classes.indexOf(name)].ariaPressed === "true";
    matches = input?.value.trim() ? findClasses(classes, input.value) : [...classes];
    if (input && !input.value.trim()) matches.sort((a, b) => isPressed(b) - isPressed(a));
    list.replaceChildren(...matches.slice(0, MOST_SHOWN).map((name) => buttons[classes.indexOf(name)]));
  }

  filter();
  return {
    nodes: input ? [list, input] : [list],
    input,
    keys,
    press: (key) => pick(classes[keys.indexOf(key)]),
    mark(chosen) {
      buttons.forEach((button, index) => (button.ariaPressed = String(chosen.has(classes[index]))));
      if (input) filter();
    },
    /** Picks the best match for what is typed. False if nothing is. */
    pickTyped() {
      if (!input?.value.trim()) return false;
      const [best] = matches;
      if (best === undefined) return true;
      input.value = "";
      filter();
      pick(best);
      return true;
    },
  };
}

/** A Save button beside a line of help. An answer that `doubt` has words for needs a second Enter. */
export function saving(help, doubt, submit) {
  const note = element("p", { className: "quiet", ariaLive: "polite" }, help);
  const button = element("button", { className: "primary", onclick: save }, "Save ", element("kbd", {}, "Enter"));
  let warned;

  function say(warning) {
    warned = warning;
    note.textContent = warning ?? help;
    note.classList.toggle("doubt", Boolean(warning));
  }

  function calm(newHelp = help) {
    help = newHelp;
    say(undefined);
  }

  function save() {
    const warning = doubt();
    if (warning && warning !== warned) say(warning);
    else submit();
  }

  return { node: element("div", { className: "save-line" }, note, button), save, say, calm };
}

/** Enter saves, unless a button of the page's own has the focus. Space presses ours. */
export const isEnter = (event) =>
  event.key === "Enter" && !event.repeat && !event.target.closest("#tools, .actions, #editing, #row-foot, #rest, .drop, a, summary");
