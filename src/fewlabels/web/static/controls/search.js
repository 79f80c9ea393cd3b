// One of many classes, found by typing.
import { count, element } from "../dom.js";
import { entry, setText } from "./entry.js";

const MOST_MATCHES = 60;

const ALPHABET = [..."abcdefghijklmnopqrstuvwxyz"];
const SPELLINGS = [...ALPHABET, ...ALPHABET.flatMap((first) => ALPHABET.map((second) => first + second))];
const { compare } = new Intl.Collator("en", { sensitivity: "base" });
const spelled = {};

/** Unicode does not take ł, ø or æ apart, but it sorts them as l, o and ae. */
const plainLetter = (letter) => (spelled[letter] ??= SPELLINGS.find((plain) => !compare(plain, letter)) ?? letter);

/** Without case and accents, and with any punctuation as a space. */
function wordsOf(text) {
  const lower = text.normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "").toUpperCase().toLowerCase();
  const bare = lower.replace(/(?![a-z])\p{Script=Latin}/gu, plainLetter).replaceAll("ς", "σ");
  return bare.replace(/[\s\p{P}]+/gu, " ").trim() || bare.trim();
}

/** The classes that `typed` may mean, the likeliest first. */
export function findClasses(classes, typed) {
  const query = wordsOf(typed);
  const joined = query.replaceAll(" ", "");
  function rank(name) {
    const text = wordsOf(name);
    const letters = text.replaceAll(" ", ""); // so that "us" is "U.S."
    return [
      name === typed.trim(),
      name.toLowerCase() === typed.trim().toLowerCase(),
      letters === joined,
      letters.startsWith(joined),
      text.includes(` ${query}`),
      query.split(" ").every((word) => letters.includes(word)),
    ].indexOf(true);
  }
  const ranked = classes.map((name) => [rank(name), name]).filter(([order]) => order >= 0);
  return ranked.sort((a, b) => a[0] - b[0]).map(([, name]) => name);
}

export function classSearch({ classes }, work) {
  const list = element("div", { id: "matches", role: "listbox", ariaLabel: "Classes", tabIndex: -1 });
  const label = `Type to find one of ${count(classes.length)} classes`;
  const field = entry(label, work, () => active >= 0 && work.answer(matches[active]), list);
  const { input } = field;
  Object.assign(input, { role: "combobox", ariaExpanded: "true", ariaAutoComplete: "list" });
  input.setAttribute("aria-controls", list.id);
  let matches = [];
  let active = -1;

  function draw({ typed }) {
    setText(input, typed);
    const found = findClasses(classes, typed);
    matches = found.slice(0, MOST_MATCHES);
    const options = matches.map((name, index) => {
      const option = element("div", { id: `match-${index}`, role: "option", dir: "auto" }, name);
      option.onclick = () => work.answer(name);
      return option;
    });
    const left = found.length - matches.length;
    const note = found.length ? `and ${count(left)} more` : "No class matches. The study's owner can add one.";
    list.replaceChildren(...options);
    if (left || !found.length) list.append(element("p", { className: "quiet" }, note));
    list.scrollTo(0, 0);
    highlight(typed.trim() ? 0 : -1); // so that a stray Enter labels nothing
  }

  function highlight(index) {
    active = index < matches.length ? index : -1;
    matches.forEach((_, other) => (list.children[other].ariaSelected = String(other === active)));
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `match-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !matches.length) return false;
    highlight(active < 0 ? 0 : (active + step + matches.length) % matches.length);
    return true;
  }
  return { ...field, draw, onKey, needsArrow: () => active >= 0, start: () => ({ typed: "" }) };
}
