// One hit, larger, with its terms.

import { byId, element, fileName, hasModifier, icon, iconButton } from "./dom.js";
import { framed, percent, termLabel } from "./pictures.js";
import { MARKS, isMarked, startQuery, toggleMark } from "./state.js";

const viewer = byId("viewer");

function action(name, label, onclick, ariaPressed = null) {
  return element("button", { className: name, onclick, ariaPressed }, icon(name), label);
}

function footer(hit) {
  const { content_id: id, box } = hit;
  const terms = Object.entries(hit.shares).map(([term, share], position) =>
    termLabel(term, position, `${hit[`${term}_distance`].toFixed(3)} (${percent(share)})`),
  );
  const actions = [
    ...Object.entries(MARKS).map(([kind, label]) => action(kind, label, () => toggleMark(kind, hit), isMarked(kind, id))),
    action("search", "Search from this", () => startQuery({ id })),
    box && action("part", "Search this part", () => startQuery({ id, box: box.join() })),
  ];
  const distance = element("strong", {}, `Distance ${hit.distance.toFixed(3)}`);
  const path = element("p", { className: "path muted" }, `${hit.width} × ${hit.height} · `, element("bdi", {}, hit.path));
  return element("footer", {}, path, element("div", { className: "terms" }, distance, ...terms), element("div", {}, ...actions));
}

export function openViewer(hits, position) {
  const hit = hits[position];
  const step = (name, label, by) =>
    Object.assign(iconButton(name, label, () => openViewer(hits, position + by)), { disabled: !hits[position + by] });
  const steps = { ArrowLeft: step("previous", "Previous match", -1), ArrowRight: step("next", "Next match", 1) };
  const close = iconButton("close", "Close", closeViewer);
  const rank = element("span", { className: "rank" }, String(hit.rank));
  const title = element("h2", { className: "name" }, rank, element("bdi", {}, fileName(hit.path)));
  const focusedKind = viewer.open && document.activeElement.classList[1];
  viewer.replaceChildren(
    element("div", { className: "bar" }, title, ...Object.values(steps), close),
    element("div", { className: "cell" }, framed(hit, "large")),
    footer(hit),
  );
  viewer.onkeydown = (event) => {
    if (!hasModifier(event)) steps[event.key]?.click();
  };
  if (!viewer.open) viewer.showModal();
  (viewer.querySelector(`.icon.${focusedKind}:enabled`) ?? close).focus();
}

export function closeViewer() {
  viewer.close();
}

viewer.onclick = ({ target }) => {
  if (target === viewer) closeViewer();
};
