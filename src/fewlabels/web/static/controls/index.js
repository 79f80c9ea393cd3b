// The ways to give a label, by the name that the study's label type asks for.
//
// A control is made by `(study, choose)`. It calls `choose(label)`, which says whether the answer
// was taken, and it has:
//
//   node                  what stands under the row
//   show(row, current)    called once a row's fields are on screen, with the labeler's own answer
//                         to it, or undefined
//   words(label)          optional: a label as the labeler should read it
//   keys, press(key)      optional: the keys that it takes
//   onKey(event)          optional: sees every key first, and says whether it has dealt with it
//   input, restore()      optional: the field that is typed in, and how to put a refused text back
import { classButtons } from "./buttons.js";
import { group } from "./group.js";
import { numberField } from "./number.js";
import { scale } from "./scale.js";
import { classSearch } from "./search.js";
import { spans } from "./spans.js";
import { tags } from "./tags.js";

const MOST_BUTTONS = 10;

const CONTROLS = {
  choice: (study, choose) => (study.classes.length <= MOST_BUTTONS ? classButtons : classSearch)(study, choose),
  number: numberField,
  scale,
  tags,
  spans,
  group,
};

export function makeControl(study, choose) {
  return { keys: [], words: String, ...CONTROLS[study.control](study, choose) };
}
