// The ways to give a label, by the name that the study's label type asks for.
//
// A control is made by `(study, work)`. It holds no part of an answer: it changes `work`'s draft,
// and hands the label to `work.answer`. So drafts, Undo and the guard against stray input are the
// same for all. A control has `node`, which stands under the row, and any of these:
//
//   start(row, label)   the draft to begin with, as JSON; `label` is an earlier answer, or undefined
//   show(row)           called once a row's fields are on screen
//   draw(draft)         called then too, and after every change
//   words(label)        a label as the labeler should read it
//   keys                a Map from each key, or run of keys such as "10", to what it does
//   onKey(event)        sees the other keys, and says whether it has dealt with one
//   needsArrow(step)    whether Up (-1) or Down (1) is of use just now, or may go to another question
//   input               the field that is typed in
//   cantTell()          where "can't tell" is said of a part of the row
//   isLaborious         an answer takes long to give, so Undo brings it back to be changed
import { classButtons } from "./buttons.js";
import { group } from "./group.js";
import { numberField } from "./number.js";
import { rubric } from "./rubric.js";
import { scale } from "./scale.js";
import { classSearch } from "./search.js";
import { spans } from "./spans.js";
import { tags } from "./tags.js";
import { text } from "./text.js";

const MOST_BUTTONS = 10;

const CONTROLS = {
  choice: (study, work) => (study.classes.length <= MOST_BUTTONS ? classButtons : classSearch)(study, work),
  number: numberField,
  scale,
  tags,
  spans,
  group,
  text,
  rubric: (study, work) => rubric(study, work, makeControl),
};

const DEFAULTS = { keys: new Map(), words: String, start: () => ({}), show() {}, draw() {} };

export function makeControl(study, work) {
  return Object.setPrototypeOf(CONTROLS[study.control](study, work), DEFAULTS); // a copy would freeze getters
}
