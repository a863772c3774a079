// One hit, larger, with its terms.

import { canStep, closeViewer, startQuery, stepViewer, toggleCrop, toggleMark } from "../state/actions.js";
import { openedHit } from "../state/loading.js";
import { isMarked } from "../state/search.js";
import { MARK_LABELS, fileName, percent, sentence } from "../words.js";
import { copyablePath } from "./clipboard.js";
import { byId, element, fill, hasModifier, icon, nameOf } from "./dom.js";
import { SHORTCUTS, checkedBadge, focusHit } from "./grid.js";
import { framed, termLabel } from "./pictures.js";

const SWIPE_PIXELS = 50;
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
const viewer = byId("viewer");
const stage = byId("viewer-picture");

function action(name, label, onclick, ariaPressed = null) {
  return element("button", { className: name, onclick, ariaPressed }, icon(name), label);
}

function userValues({ key, columns }) {
  const entries = [["key", key], ...Object.entries(columns)].filter(([, value]) => value !== null);
  const entry = ([name, value]) =>
    element("span", {}, element("bdi", { className: "muted" }, name), " ", nameOf(String(value)));
  return entries.length && element("div", { className: "values" }, ...entries.map(entry));
}

function details(hit, search) {
  const { content_id: id, box } = hit;
  const shares = Object.entries(hit.shares);
  const term = ([name, share], position) =>
    termLabel(name, position, `${hit[`${name}_distance`].toFixed(3)} (${percent(share)})`);
  const mark = ([sign, label]) => action(sign, label, () => toggleMark(sign, hit), isMarked(search, sign, id));
  const facts = [
    checkedBadge(hit),
    element("strong", {}, `Distance ${hit.distance.toFixed(3)}`),
    hit.probability !== null && element("span", {}, `Fits the words: ${percent(hit.probability)}`),
    ...(shares.length > 1 ? shares.map(term) : []),
    element("span", { className: "muted" }, `${hit.width} × ${hit.height}`),
  ];
  const actions = [
    ...(search.same ? [] : Object.entries(MARK_LABELS).map(mark)),
    action("search", "Search from this", () => startQuery({ id })),
    box && action("part", "Search this part", () => startQuery({ id, box: box.join(), same: search.same })),
  ];
  return [
    copyablePath(hit.path),
    userValues(hit),
    element("div", { className: "terms" }, ...facts),
    element("div", { className: "choices" }, ...actions),
  ];
}

export function drawViewer(state, before) {
  const { search, failure } = state;
  if (!search.open) {
    viewer.close();
    if (before.search.open) focusHit(before.search.open);
    return;
  }
  const hit = openedHit(state);
  const absence = failure
    ? sentence(failure.message)
    : state.waiting === "long"
      ? "The server has not answered yet."
      : "Loading…";
  fill(byId("viewer-title"), [hit, search.open], () => [
    element("span", { className: "rank" }, String(search.open)),
    hit && nameOf(fileName(hit.path)),
  ]);
  fill(stage, [hit ?? absence, search.crop], () => [
    hit ? framed(hit, "large", search.crop) : element("p", { className: "muted" }, absence),
  ]);
  fill(byId("viewer-details"), [hit], () => (hit ? details(hit, search) : []));
  byId("viewer-crop").hidden = !hit?.box;
  byId("viewer-crop").ariaPressed = search.crop;
  byId("previous-hit").ariaDisabled = !canStep(state, -1); // a disabled button would drop the keyboard's focus
  byId("next-hit").ariaDisabled = !canStep(state, 1);
  if (!viewer.open) viewer.showModal();
  if (!viewer.contains(document.activeElement)) byId("close-viewer").focus();
}

byId("previous-hit").onclick = () => stepViewer(-1);
byId("next-hit").onclick = () => stepViewer(1);
byId("viewer-crop").onclick = toggleCrop;
byId("close-viewer").onclick = closeViewer;
viewer.onclick = ({ target }) => {
  if (target === viewer) closeViewer();
};
viewer.oncancel = (event) => {
  event.preventDefault();
  closeViewer();
};
viewer.onkeydown = (event) => {
  if (hasModifier(event)) return;
  if (event.key in STEPS) stepViewer(STEPS[event.key]);
  else if (event.key === "c") viewer.querySelector(".copy")?.click();
  else if (event.key in SHORTCUTS) viewer.querySelector(SHORTCUTS[event.key])?.click();
};
// A pinch, or a pan of the zoomed page, is the browser's own: it cancels the pointer or brings a second one.
stage.onpointerdown = (start) => {
  stage.onpointerup = (end) => {
    const [across, down] = [end.x - start.x, end.y - start.y];
    const isSwipe =
      start.isPrimary && end.pointerId === start.pointerId && Math.abs(across) > Math.max(SWIPE_PIXELS, Math.abs(down));
    stage.onpointerup = null;
    if (isSwipe) stepViewer(-Math.sign(across));
  };
};
visualViewport.onresize = () => stage.classList.toggle("zoomed", visualViewport.scale > 1);
