// A key or a click that was meant for one screen must not decide on the next.

// Sooner than this, no one has read what appeared.
export const READING_MILLISECONDS = 400;

let last = { action: null, time: -Infinity, wasDropped: false };
let changedAt = -Infinity;

// The photo under the keys was replaced by an answer of the server, and not by the key itself.
export function screenChanged() {
  changedAt = performance.now();
}

// False for an input that was made before the screen changed, or in one run with such an input.
export function isMeant(event, action, hasTarget = true) {
  const time = event.timeStamp;
  const runsOn = last.wasDropped || (last.action === action && last.time < changedAt);
  const isDoubleClick = event.type === "click" && event.detail > 1;
  const isEarly = !hasTarget || time < changedAt || (runsOn && time - last.time < READING_MILLISECONDS);
  last = { action, time, wasDropped: isEarly };
  return !isEarly && !isDoubleClick;
}
