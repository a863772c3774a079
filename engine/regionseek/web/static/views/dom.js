// Elements are built from nodes and strings, never from markup, so a file name is always text.

const SVG = "http://www.w3.org/2000/svg";
const drawnFrom = new WeakMap();

export const byId = (id) => document.getElementById(id);
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

export function element(tag, { style = {}, dataset = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  Object.assign(node.dataset, dataset);
  node.append(...children.filter(Boolean));
  return node;
}

export function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const icon = (name) =>
  svgElement("svg", { "aria-hidden": true }, svgElement("use", { href: `/static/icons.svg#${name}` }));
export const nameOf = (text) => element("bdi", {}, text);

/** A message as nodes, with the commands in it set apart so that they can be told from the words and copied. */
export function withCommands(text) {
  const pieces = text.split(/\b(regionseek [a-z]+(?: -[-a-z]+)*)/);
  return pieces.map((piece, position) => (position % 2 ? element("code", {}, piece) : piece));
}

export function iconButton(name, label, onclick) {
  return element("button", { className: `icon ${name}`, title: label, ariaLabel: label, onclick }, icon(name));
}

/** Calls `draw` unless the node was last drawn from the same values. What is left alone keeps its focus and clicks. */
export function whenChanged(node, values, draw) {
  const before = drawnFrom.get(node);
  if (before?.length === values.length && values.every((value, position) => value === before[position])) return;
  drawnFrom.set(node, values);
  draw(node);
}

export const fill = (node, values, children) =>
  whenChanged(node, values, () => node.replaceChildren(...children().filter(Boolean)));
export const write = (node, text) => fill(node, [text], () => [text]);

/** What is being typed stays, until the search itself has another value. */
export const showValue = (field, value) =>
  whenChanged(field, [value], () => field.value === value || (field.value = value ?? ""));
