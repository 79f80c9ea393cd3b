// A label for each of a group's rows. A key labels the row in hand and moves on, and Enter saves.
import { byId, element } from "../dom.js";
import { renderFields } from "../row/fields.js";
import { keysFor } from "./buttons.js";
import { isEnter, saving } from "./palette.js";

const UNSURE = "?";
const UNSURE_KEY = "X";
const MOST_BUTTONS = 11;

function scalePoints(low, high) {
  const isShort = [low, high].every(Number.isInteger) && high - low < MOST_BUTTONS;
  return isShort ? Array.from({ length: high - low + 1 }, (_, index) => String(low + index)) : undefined;
}

export function group({ classes, label_type }, choose) {
  const [low, high] = label_type.scale;
  const options = low === undefined ? classes : scalePoints(low, high);
  const hasButtons = Boolean(options) && options.length <= MOST_BUTTONS && !options.includes(UNSURE_KEY);
  const labels = [...(hasButtons ? options : []), UNSURE];
  const keys = hasButtons ? [...keysFor(options).map(([key]) => key), UNSURE_KEY] : [];
  let members = [];
  let active = 0;
  const saver = saving("", () => undefined, submit);

  function submit() {
    const open = members.findIndex(({ label }) => !label);
    if (open < 0) return choose(members.map(({ label }) => label));
    moveTo(open);
    saver.say("Every row needs a label before the group can be saved.");
  }

  function moveTo(index, isFromField = false) {
    active = Math.max(0, Math.min(index, members.length - 1));
    members.forEach(({ node }, other) => (node.ariaCurrent = String(other === active)));
    members[active].node.scrollIntoView({ block: "nearest" });
    if (!isFromField) members[active].field?.focus();
    saver.calm(`${members.filter(({ label }) => label).length} of ${members.length} rows labeled. Up and down move.`);
  }

  function give(member, label) {
    member.label = label;
    member.buttons.forEach((button, index) => (button.ariaPressed = String(labels[index] === label)));
  }

  function answer(member, label) {
    give(member, label);
    if (member.field) member.field.value = label;
    moveTo(members.indexOf(member) + 1);
  }

  function make(view, label) {
    const member = {};
    member.buttons = labels.map((name, index) => {
      const hint = hasButtons && keys[index] !== name ? [element("kbd", { ariaHidden: "true" }, keys[index])] : [];
      const properties = { className: "pick", tabIndex: -1, title: name === UNSURE ? "Can't tell" : "" };
      return element("button", { ...properties, onclick: () => answer(member, name) }, name, ...hint);
    });
    if (!hasButtons) {
      const prompt = options ? "Class" : `From ${low} to ${high}`;
      member.field = element("input", { placeholder: prompt, ariaLabel: prompt, value: label ?? "", autocomplete: "off" });
      member.field.setAttribute("list", "member-classes");
      member.field.oninput = member.field.onfocus = () => {
        give(member, member.field.value.trim());
        moveTo(members.indexOf(member), true);
      };
    }
    const picks = element("div", { className: "picks" }, member.field ?? "", ...member.buttons);
    member.node = element("li", { className: "member" }, element("div", { className: "about" }, ...renderFields(view)), picks);
    give(member, label);
    return member;
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (isEnter(event)) members[active].field && active < members.length - 1 ? moveTo(active + 1) : saver.save();
    else if (step) moveTo(active + step);
    // For the whole group it would throw away the labels so far.
    else if (event.key === UNSURE && members.some(({ label }) => label)) answer(members[active], UNSURE);
    else return false;
    return true;
  }

  const suggestions = element("datalist", { id: "member-classes" }, ...classes.map((name) => new Option(name)));
  return {
    node: element("div", { className: "several" }, saver.node, suggestions),
    get input() {
      return hasButtons ? undefined : (members[active]?.field ?? element("input"));
    },
    keys,
    press: (key) => answer(members[active], labels[keys.indexOf(key)]),
    onKey,
    words: (label) => label.join(" "),
    show(row, current) {
      members = row.members.map((view, index) => make(view, current?.[index] ?? view.draft));
      byId("fields").querySelector(".members")?.remove();
      byId("fields").append(element("ol", { className: "members" }, ...members.map(({ node }) => node)));
      moveTo(0);
    },
  };
}
