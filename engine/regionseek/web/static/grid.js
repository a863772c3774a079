// The grid of samples or hits, and what stands in for it while loading or after a failure.

import { byId, element, fileName, hasModifier, icon, iconButton, sentence } from "./dom.js";
import { framed, percent, shapeOf, termTone } from "./pictures.js";
import { MARKS, PAGE_SIZE, isMarked, startQuery, toggleMark } from "./state.js";
import { openViewer } from "./viewer.js";

const SHORTCUTS = { "+": ".like", "=": ".like", "-": ".unlike", s: ".search" };
const grid = byId("grid");

function card(image, label, onclick, ...caption) {
  const cell = element("button", { className: "cell", title: label, ariaLabel: label, onclick }, framed(image));
  const node = element("li", { className: "card", style: shapeOf(image) }, cell, ...caption);
  node.dataset.id = image.content_id;
  return node;
}

function shareBar(shares) {
  const entries = Object.entries(shares);
  const title = entries.map(([term, share]) => `${term} ${percent(share)}`).join(", ");
  const parts = entries.map(([, share], position) => {
    const style = { ...termTone(position), width: `${100 * Math.abs(share)}%` };
    return element("span", { className: share < 0 ? "negative" : "", style });
  });
  return element("div", { className: "shares", role: "img", title, ariaLabel: title }, ...parts);
}

function hitCard(hit, position, hits) {
  const marks = Object.entries(MARKS).map(([kind, label]) =>
    Object.assign(iconButton(kind, label, () => toggleMark(kind, hit)), { ariaPressed: isMarked(kind, hit.content_id) }),
  );
  const rank = element("span", { className: "rank" }, String(hit.rank));
  const distance = element("span", { className: "number muted", title: "Distance" }, hit.distance.toFixed(3));
  const searchFrom = iconButton("search", "Search from this", () => startQuery({ id: hit.content_id }));
  return card(
    hit,
    `Open ${hit.relative_path}`,
    () => openViewer(hits, position),
    shareBar(hit.shares),
    element("p", { className: "name", title: hit.path }, rank, element("bdi", {}, fileName(hit.path))),
    element("div", { className: "actions" }, distance, ...marks, searchFrom),
  );
}

function fill(cards) {
  const focused = grid.contains(document.activeElement) && document.activeElement;
  grid.replaceChildren(...cards);
  byId("notice").hidden = true;
  if (!focused) return;
  // The keyboard's place follows the image to its new rank.
  const same = cards.find((node) => node.dataset.id === focused.closest(".card").dataset.id);
  const button = [...(same?.querySelectorAll("button") ?? [])].find((node) => node.className === focused.className);
  (button ?? byId("heading")).focus({ preventScroll: true });
}

export const showHits = (hits) => fill(hits.map(hitCard));

export function showSample(images) {
  const search = (image) => () => startQuery({ id: image.content_id });
  fill(images.map((image) => card(image, `Search with ${fileName(image.paths[0])}`, search(image))));
}

export function showSkeleton() {
  const skeleton = () => element("li", { className: "card skeleton" }, element("div", { className: "cell" }));
  fill(Array.from({ length: PAGE_SIZE }, skeleton));
}

export function showNotice(kind, title, text, actions) {
  fill([]);
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { onclick }, label));
  const notice = Object.assign(byId("notice"), { className: kind, hidden: false });
  const explanation = element("p", { className: "muted" }, sentence(text));
  notice.replaceChildren(icon(kind), element("h2", {}, title), explanation, element("div", {}, ...buttons));
  notice.scrollIntoView({ block: "nearest" });
}

function neighbour(from, key) {
  if (key === "ArrowLeft") return from.previousElementSibling;
  if (key === "ArrowRight") return from.nextElementSibling;
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  const down = (node) => direction * (node.offsetTop - from.offsetTop);
  const across = (node) => Math.abs(node.offsetLeft - from.offsetLeft + (node.offsetWidth - from.offsetWidth) / 2);
  return [...grid.children].filter((node) => down(node) > 0).sort((a, b) => down(a) - down(b) || across(a) - across(b))[0];
}

grid.onkeydown = (event) => {
  if (hasModifier(event)) return;
  const from = event.target.closest(".card");
  if (event.key in SHORTCUTS) from.querySelector(SHORTCUTS[event.key])?.click();
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  neighbour(from, event.key)?.querySelector(".cell").focus();
};
