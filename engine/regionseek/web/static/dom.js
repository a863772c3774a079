// Elements are built from nodes and strings, never from markup, so a file name is always text.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MILLISECONDS = 5000;
let toastTimer;

export const byId = (id) => document.getElementById(id);

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `/static/icons.svg#${name}`);
  return svg;
}

export function iconButton(name, label, onclick) {
  return element("button", { className: `icon ${name}`, title: label, ariaLabel: label, onclick }, icon(name));
}

export function toast(text) {
  byId("toast").textContent = sentence(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MILLISECONDS);
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// A backslash separates only on Windows. Elsewhere it can be part of a name, as in caf\xe9.jpg.
export const fileName = (path) => path.split(path.startsWith("/") ? "/" : "\\").at(-1);
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
