// Strings only ever become text nodes, so nothing from a pool can be markup.

const DOUBLE_CLICK_MS = 300;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const count = (number) => number.toLocaleString("en");

let lastClick = -Infinity;

/** The second click of a double click would act on a row that nobody has looked at. */
export const singleClick = (action, gap = DOUBLE_CLICK_MS) => (event) => {
  const isDouble = event.detail > 1 && event.timeStamp - lastClick < gap;
  lastClick = event.timeStamp;
  if (!isDouble) action();
};
