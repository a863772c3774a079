// The query's picture, on which blocks are toggled and a box is dragged.

import { byId, element, hasModifier, toast } from "./dom.js";
import { photo, placeBox } from "./pictures.js";
import { methodFor } from "./settings.js";
import { current, matchesAnywhere, revise } from "./state.js";

const DRAG_PIXELS = 8;
const KEY_STEP = 1 / 30;
const KEY_PAUSE_MILLISECONDS = 350;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINTS = {
  automatic: "The bright blocks hold the subject. Click blocks to change them, or drag a box.",
  fallback: "No subject stood out, so all blocks count. Click blocks to change them, or drag a box.",
  chosen: "Your blocks are compared in place.",
  whole: "This method compares whole images.",
  box: "This part is looked for anywhere in each image. Drag again, or move it with the arrow keys.",
  anywhere: "The whole photo is looked for in any part of each image, which suits a crop.",
};

const canvas = byId("canvas");
const boxNode = byId("box");
let query, collection, box, keyTimer;
let selected = [];
let editing = false; // the box on screen is ahead of the address, so a late response must not redraw it

const clamp = (value, low, high) => Math.max(low, Math.min(high, Math.round(value)));

function select(selection) {
  const state = current();
  const changes = { blocks: null, box: null, anywhere: null, ...selection };
  if (matchesAnywhere(changes) !== matchesAnywhere(state)) changes.weights = null;
  if (matchesAnywhere(changes) && !Object.keys(methodFor(state, collection).anywhere).length) changes.method = null;
  revise(changes);
}

function toggleBlock(block) {
  const blocks = selected.includes(block) ? selected.filter((other) => other !== block) : [...selected, block];
  if (blocks.length) select({ blocks: blocks.sort().join() });
  else toast("at least one block must stay selected");
}

function drawBox(newBox) {
  box = newBox;
  boxNode.hidden = !box;
  if (box) placeBox(boxNode, box, query);
}

function editBox(newBox) {
  clearTimeout(keyTimer);
  editing = byId("blocks").hidden = true;
  drawBox(newBox);
}

function endEditing() {
  clearTimeout(keyTimer);
  editing = false;
}

function drawBlocks(blocks) {
  selected = blocks;
  for (const [position, button] of [...byId("blocks").children].entries()) {
    button.ariaPressed = blocks.length ? blocks.includes(position + 1) : null;
  }
}

function draggedBox(from, to) {
  const frame = canvas.getBoundingClientRect();
  const span = (axis, start, side) => {
    const pixel = (event) => ((event[axis] - frame[start]) / frame[side]) * query[side];
    const low = clamp(Math.min(pixel(from), pixel(to)), 0, query[side] - 1);
    return [low, clamp(Math.max(pixel(from), pixel(to)), low + 1, query[side]) - low];
  };
  const [[x, w], [y, h]] = [span("clientX", "left", "width"), span("clientY", "top", "height")];
  return [x, y, w, h];
}

canvas.onpointerdown = (start) => {
  if (start.button || !query) return;
  const gesture = new AbortController();
  const listen = (type, listener) => addEventListener(type, listener, { signal: gesture.signal });
  let dragging = false;
  listen("pointermove", (event) => {
    dragging ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_PIXELS;
    if (!dragging) return;
    // Captured only now, so that a plain click still reaches its block.
    canvas.setPointerCapture(event.pointerId);
    editBox(draggedBox(start, event));
  });
  const finish = () => {
    gesture.abort();
    if (!dragging) return;
    select({ box: box.join() });
    boxNode.focus({ preventScroll: true, focusVisible: false });
  };
  listen("pointerup", finish);
  listen("pointercancel", finish);
};

boxNode.onkeydown = (event) => {
  if (event.key === "Escape") select({});
  if (!(event.key in ARROWS) || hasModifier(event)) return;
  event.preventDefault();
  const moved = [...box];
  for (const [axis, length] of [query.width, query.height].entries()) {
    const step = ARROWS[event.key][axis] * Math.ceil(length * KEY_STEP);
    if (event.shiftKey) moved[axis + 2] = clamp(box[axis + 2] + step, 1, length - box[axis]);
    else moved[axis] = clamp(box[axis] + step, 0, length - box[axis + 2]);
  }
  editBox(moved);
  keyTimer = setTimeout(() => select({ box: moved.join() }), KEY_PAUSE_MILLISECONDS);
};

byId("modes").onclick = ({ target }) => {
  if (target.value === "blocks") select({});
  if (target.value === "anywhere") select({ anywhere: true });
  if (target.value !== "box" || !query) return;
  const { width, height } = query;
  if (!box) drawBox([width >> 2, height >> 2, Math.ceil(width / 2), Math.ceil(height / 2)]);
  select({ box: box.join() });
  boxNode.focus();
};
for (const type of ["popstate", "statechange"]) addEventListener(type, endEditing);
byId("automatic").onclick = () => select({});
for (let block = 1; block <= 9; block++) {
  byId("blocks").append(element("button", { ariaLabel: `Block ${block}`, onclick: () => toggleBlock(block) }));
}

export function clearStage() {
  query = null;
  canvas.hidden = true;
  for (const id of ["query-name", "hint"]) byId(id).replaceChildren();
  drawBlocks([]);
}

export function showStage(state, newQuery, newCollection) {
  if (newQuery.url !== query?.url || canvas.querySelector(".offline")) {
    canvas.querySelector("img, .offline")?.remove();
    canvas.prepend(photo(newQuery.url));
  }
  [query, collection] = [newQuery, newCollection];
  canvas.hidden = false;
  byId("stage").style.setProperty("--ratio", query.width / query.height);
  byId("query-name").textContent = `${query.name} · ${query.width} × ${query.height}`;

  const mode = state.box ? "box" : state.anywhere ? "anywhere" : "blocks";
  const usesBlocks = mode === "blocks" && methodFor(state, collection).uses_blocks;
  for (const button of byId("modes").children) button.ariaPressed = button.value === mode;
  byId("blocks").hidden = editing || !usesBlocks;
  byId("automatic").hidden = !state.blocks;
  byId("hint").textContent = HINTS[mode] ?? HINTS[!usesBlocks ? "whole" : state.blocks ? "chosen" : "automatic"];
  if (!editing) drawBox(state.box?.split(",").map(Number));
  if (state.blocks) drawBlocks(state.blocks.split(",").map(Number));
}

export function showSelection({ blocks, fallback }) {
  drawBlocks(blocks);
  if (fallback) byId("hint").textContent = HINTS.fallback;
}
