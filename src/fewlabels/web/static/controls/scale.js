// A key for each point of a short scale. A long or fine one is typed as a number.
import { buttons, keysFor } from "./buttons.js";
import { inLocale, numberField } from "./number.js";

const MOST_POINTS = 11;

export function scale(study, choose) {
  const { low, high } = study.label_type;
  const length = high - low + 1;
  // From 0 to 1 is a share, far more often than it is two points.
  if (![low, high].every(Number.isInteger) || length < 3 || length > MOST_POINTS) {
    return numberField(study, choose, `From ${inLocale(low)} to ${inLocale(high)}`);
  }
  const points = Array.from({ length }, (_, index) => String(low + index));
  const keys = keysFor(points);
  if (low > 0 && high === 10) keys[length - 1] = ["0"]; // where it lies on the keyboard
  return buttons(points, keys, inLocale, choose);
}
