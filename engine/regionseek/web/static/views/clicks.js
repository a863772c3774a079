// The second click of a double click must not act on whatever the first one brought under the pointer.

const SAME_PLACE_PIXELS = 10;
const ONCE_ONLY = ".like, .unlike"; // a second click would only take the mark off again
let last = null;

addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, a, dialog");
    const repeated = event.detail > 1 && last && Math.hypot(event.x - last.x, event.y - last.y) < SAME_PLACE_PIXELS;
    if (repeated && (control !== last.control || control?.matches(ONCE_ONLY))) {
      event.stopPropagation();
      event.preventDefault();
    } else if (event.detail) {
      last = { x: event.x, y: event.y, control };
    }
  },
  { capture: true },
);
