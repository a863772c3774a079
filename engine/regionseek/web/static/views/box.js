// The box on the query: drawn by mouse, and moved and resized by mouse, finger or keys.

import { chooseMode, commitBox, draftBox, refuseBox } from "../state/actions.js";
import { LEAST_SIDE, numbers } from "../state/search.js";
import { state } from "../state/store.js";
import { byId, element, hasModifier } from "./dom.js";

const DRAG_PIXELS = 8;
const LEAST_SCREEN_PIXELS = 6;
const KEY_STEP = 1 / 30;
const KEY_PAUSE_MILLISECONDS = 300;
// For x and y, which edge a grip holds: the low one (-1), the high one (1), or neither.
const GRIPS = { nw: [-1, -1], n: [0, -1], ne: [1, -1], e: [1, 0], se: [1, 1], s: [0, 1], sw: [-1, 1], w: [-1, 0] };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const canvas = byId("canvas");
const boxNode = byId("box");

const clamp = (value, low, high) => Math.max(low, Math.min(high, Math.round(value)));
const boxOf = ({ draftBox, search }) => draftBox ?? (search.box ? numbers(search.box) : null);

/** A box from its [start, length] along each axis, which `span(axis, imageLength)` gives. */
function byAxes(span) {
  const [[x, width], [y, height]] = [state.query.width, state.query.height].map((length, axis) => span(axis, length));
  return [x, y, width, height];
}

const moved = (box, by) =>
  byAxes((axis, length) => [clamp(box[axis] + by[axis], 0, length - box[axis + 2]), box[axis + 2]]);

function resized(box, grip, by) {
  return byAxes((axis, length) => {
    let [low, high] = [box[axis], box[axis] + box[axis + 2]];
    if (grip[axis] < 0) low = clamp(low + by[axis], 0, high - LEAST_SIDE);
    if (grip[axis] > 0) high = clamp(high + by[axis], low + LEAST_SIDE, length);
    return [low, high - low];
  });
}

function between(from, to) {
  return byAxes((axis, length) => {
    const [low, high] = [Math.min, Math.max].map((end) => clamp(end(from[axis], to[axis]), 0, length));
    return [low, high - low];
  });
}

const pixelsPerScreenPixel = () => state.query.width / canvas.clientWidth;

function pixelAt({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [((clientX - left) / width) * state.query.width, ((clientY - top) / height) * state.query.height];
}

/** How a drag that starts with this event changes the box, as a function of where it is now. */
function dragFrom(start) {
  const [box, from] = [boxOf(state), pixelAt(start)];
  const by = (to) => [to[0] - from[0], to[1] - from[1]];
  const grip = GRIPS[start.target.dataset.grip];
  if (grip) return (to) => resized(box, grip, by(to));
  if (start.target === boxNode) return (to) => moved(box, by(to));
  // A finger on the photo scrolls and zooms the page.
  return start.pointerType === "touch" ? null : (to) => between(from, to);
}

canvas.onpointerdown = (start) => {
  const boxAt = !start.button && start.isPrimary && state.query && dragFrom(start);
  if (!boxAt) return;
  const { key } = state.query;
  const drawsNew = !boxNode.contains(start.target);
  const gesture = new AbortController();
  const listen = (type, listener) => addEventListener(type, listener, { signal: gesture.signal, capture: true });
  let dragging = false;
  const cancel = () => {
    gesture.abort();
    draftBox(null);
  };
  listen("pointermove", (event) => {
    if (state.query?.key !== key) return cancel();
    dragging ||= Math.hypot(event.x - start.x, event.y - start.y) > (drawsNew ? DRAG_PIXELS : 0);
    if (!dragging) return;
    canvas.setPointerCapture(event.pointerId); // only now, so that a plain click still reaches its block
    draftBox(boxAt(pixelAt(event)));
  });
  listen("pointerup", () => {
    gesture.abort();
    if (!state.draftBox) return;
    const isSliver = Math.min(...state.draftBox.slice(2)) < LEAST_SCREEN_PIXELS * pixelsPerScreenPixel();
    if (drawsNew && isSliver) return refuseBox();
    commitBox();
    boxNode.focus({ preventScroll: true, focusVisible: false });
  });
  listen("pointercancel", cancel);
  listen("pointerdown", cancel); // a second finger: it is a pinch
};

// A tap beside the box brings it there. After a drag, the click is the canvas's own.
byId("photo").onclick = (event) => {
  const box = boxOf(state);
  if (!box) return;
  draftBox(
    moved(
      box,
      pixelAt(event).map((centre, axis) => centre - box[axis] - box[axis + 2] / 2),
    ),
  );
  commitBox();
};

boxNode.onkeydown = (event) => {
  if (event.key === "Escape") {
    chooseMode("blocks");
    byId("modes").querySelector('[value="box"]').focus();
  }
  if (!(event.key in ARROWS) || hasModifier(event)) return;
  event.preventDefault();
  const by = [state.query.width, state.query.height].map(
    (length, axis) => ARROWS[event.key][axis] * Math.ceil(length * KEY_STEP),
  );
  draftBox(event.shiftKey ? resized(boxOf(state), GRIPS.se, by) : moved(boxOf(state), by));
};
boxNode.onkeyup = ({ key }) => {
  if (key in ARROWS) commitBox({ pause: KEY_PAUSE_MILLISECONDS });
};
boxNode.append(...Object.keys(GRIPS).map((grip) => element("span", { dataset: { grip } })));

export function drawBox(state) {
  const box = state.query && boxOf(state);
  boxNode.hidden = byId("shade").hidden = !box;
  if (!box) return;
  const { width, height } = state.query;
  const shares = { left: box[0] / width, top: box[1] / height, width: box[2] / width, height: box[3] / height };
  for (const [side, share] of Object.entries(shares)) canvas.style.setProperty(`--${side}`, `${100 * share}%`);
}
