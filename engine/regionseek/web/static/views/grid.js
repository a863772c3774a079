// The grid of hits or of the sample.

import { openHit, startQuery, toggleMark } from "../state/actions.js";
import { PAGE_SIZE, isMarked } from "../state/search.js";
import { MARK_LABELS, counted, fileName, percent } from "../words.js";
import { byId, element, hasModifier, icon, iconButton, nameOf, whenChanged } from "./dom.js";
import { framed, regionOf, shapeOf, termTone } from "./pictures.js";

export const SHORTCUTS = { "+": ".like", "=": ".like", "-": ".unlike", s: ".search" };
const grid = byId("grid");
const cards = () => [...grid.querySelectorAll(".card")];

function card(image, crop, label, onclick, ...caption) {
  const cell = element(
    "button",
    { className: "cell", title: label, ariaLabel: label, onclick },
    framed(image, "small", crop),
  );
  const dataset = { id: image.content_id, rank: image.rank ?? "" };
  return element("li", { className: "card", style: shapeOf(regionOf(image, crop)), dataset }, cell, ...caption);
}

function shareBar(shares) {
  const entries = Object.entries(shares);
  const title = entries.map(([term, share]) => `${term} ${percent(share)}`).join(", ");
  const parts = entries.map(([, share], position) => {
    const style = { ...termTone(position), width: `${100 * Math.abs(share)}%` };
    return element("span", { className: share < 0 ? "negative" : "", style });
  });
  return entries.length > 1 && element("div", { className: "shares", role: "img", title, ariaLabel: title }, ...parts);
}

export function checkedBadge({ outline, matches }) {
  const title = `Checked: ${counted(matches ?? 0, "point")} of the query agree with this image`;
  return outline && element("span", { className: "badge", title }, icon("check"), counted(matches, "point"));
}

function hitCard(hit, crop, canMark) {
  const marks = Object.entries(MARK_LABELS).map(
    ([sign, label]) => canMark && iconButton(sign, label, () => toggleMark(sign, hit)),
  );
  const rank = element("span", { className: "rank" }, String(hit.rank));
  const distance = element("span", { className: "number muted", title: "Distance" }, hit.distance.toFixed(3));
  const searchFrom = iconButton("search", "Search from this", () => startQuery({ id: hit.content_id }));
  return card(
    hit,
    crop,
    `Open ${hit.relative_path}`,
    () => openHit(hit),
    checkedBadge(hit),
    shareBar(hit.shares),
    element("p", { className: "name", title: hit.path }, rank, nameOf(fileName(hit.path))),
    element("div", { className: "actions" }, distance, ...marks, searchFrom),
  );
}

/** Where among these hits the good ones end, and what to say there. */
function division({ hits, answer: { good } }) {
  if (good === null) {
    const place = hits.findLastIndex((hit) => hit.outline) + 1;
    return place ? { place, text: "The checked matches end here. The rest only look alike." } : null;
  }
  const place = hits.filter((hit) => hit.rank <= good).length;
  const text = place ? "The good matches end here. The rest are only the nearest." : "These are only the nearest.";
  return { place, text, dims: true };
}

function hitCards(shown, crop) {
  const nodes = shown.hits.map((hit) => hitCard(hit, crop, !shown.search.same));
  const { place = nodes.length, text, dims } = division(shown) ?? {};
  if (place === nodes.length) return nodes;
  return nodes.toSpliced(place, 0, element("li", { className: dims ? "divider dims muted" : "divider muted" }, text));
}

function content({ shown, failure, search }) {
  const sampleCard = (image) =>
    card(image, false, `Search with ${fileName(image.paths[0])}`, () => startQuery({ id: image.content_id }));
  const skeleton = () => element("li", { className: "skeleton" });
  if (!shown) return failure || search.copies ? [] : Array.from({ length: PAGE_SIZE }, skeleton);
  return shown.hits ? hitCards(shown, search.crop) : (shown.sample ?? []).map(sampleCard);
}

/** The keyboard's place follows its image to the new rank. */
function replaceCards(nodes) {
  const focused = document.activeElement;
  const id = grid.contains(focused) && focused.closest(".card").dataset.id;
  grid.replaceChildren(...nodes);
  if (!id) return;
  const same = cards().find((node) => node.dataset.id === id);
  const button = [...(same?.querySelectorAll("button") ?? [])].find((node) => node.className === focused.className);
  (button ?? grid.querySelector(".cell") ?? byId("heading")).focus({ preventScroll: true });
}

export function drawGrid(state) {
  const { shown, search, failure } = state;
  whenChanged(grid, [shown?.hits ?? shown, search.crop, !shown && Boolean(failure || search.copies)], () =>
    replaceCards(content(state)),
  );
  for (const sign of Object.keys(MARK_LABELS)) {
    for (const button of grid.querySelectorAll(`.${sign}`))
      button.ariaPressed = isMarked(search, sign, button.closest(".card").dataset.id);
  }
}

export const focusHit = (rank) => (grid.querySelector(`[data-rank="${rank}"] .cell`) ?? byId("heading")).focus();

function neighbour(from, key) {
  const all = cards();
  const along = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (along) return all[all.indexOf(from) + along];
  const down = (node) => (key === "ArrowUp" ? -1 : 1) * (node.offsetTop - from.offsetTop);
  const across = (node) => Math.abs(node.offsetLeft - from.offsetLeft + (node.offsetWidth - from.offsetWidth) / 2);
  return all.filter((node) => down(node) > 0).sort((a, b) => down(a) - down(b) || across(a) - across(b))[0];
}

grid.onkeydown = (event) => {
  if (hasModifier(event)) return;
  const from = event.target.closest(".card");
  if (event.key in SHORTCUTS && !event.repeat) from.querySelector(SHORTCUTS[event.key])?.click();
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  neighbour(from, event.key)?.querySelector(".cell").focus();
};
