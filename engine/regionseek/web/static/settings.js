// The controls for method, weights, folder and examples.

import { thumbnailUrl } from "./api.js";
import { byId, element, fileName, icon } from "./dom.js";
import { percent, photo, termLabel, termTone } from "./pictures.js";
import { MARKS, markedId, matchesAnywhere, revise, toggleMark } from "./state.js";

const SUGGESTED_FOLDERS = 200;
const folders = new Set();
const sliders = () => [...byId("weights").querySelectorAll("input")];

export const methodFor = (state, { methods, default_method }) => methods[state.method] ?? methods[default_method];

function showWeight(input, weight) {
  input.value = weight;
  input.style.setProperty("--filled", percent(weight));
  input.nextSibling.textContent = Number(Number(weight).toFixed(3));
}

function slider(term, position) {
  const value = element("span", { className: "number muted" });
  const input = element("input", { type: "range", name: term, ariaLabel: `Weight of ${term}`, max: 1, step: 0.025 });
  input.oninput = () => showWeight(input, input.value);
  return element("label", { className: "setting", style: termTone(position) }, termLabel(term, position), input, value);
}

function showWeights(weights) {
  const terms = Object.keys(weights);
  // Sliders that stay keep the keyboard's focus.
  if (terms.join() !== sliders().map(({ name }) => name).join()) byId("weights").replaceChildren(...terms.map(slider));
  for (const input of sliders()) showWeight(input, weights[input.name]);
  byId("weights").hidden = terms.length < 2;
}

function examples(kind, marks) {
  const chip = (id) => {
    const properties = { className: "example", title: "Remove this example", ariaLabel: "Remove this example" };
    const onclick = () => toggleMark(kind, { content_id: id });
    return element("button", { ...properties, onclick }, photo(thumbnailUrl(id)), icon("close"));
  };
  const style = { "--tone": `var(--${kind})` };
  return element("section", { style }, element("h2", {}, MARKS[kind]), ...marks.map(markedId).map(chip));
}

export function showSettings(state, collection) {
  const mode = matchesAnywhere(state) ? "anywhere" : "in_place";
  const option = ([name, method]) => element("option", { disabled: !Object.keys(method[mode]).length }, name);
  const method = byId("method");
  method.replaceChildren(...Object.entries(collection.methods).map(option));
  method.value = state.method ?? collection.default_method;
  method.onchange = () => {
    const blocks = collection.methods[method.value].uses_blocks && state.blocks;
    revise({ method: method.value, weights: null, blocks });
  };
  const defaults = methodFor(state, collection)[mode];
  const given = new URLSearchParams(state.weights?.replaceAll(",", "&"));
  showWeights(Object.fromEntries(Object.entries(defaults).map(([term, weight]) => [term, given.get(term) ?? weight])));
  byId("reset-weights").hidden = !state.weights;
  byId("exclude-self").checked = Boolean(state.exclude_self);
  const marked = Object.keys(MARKS).filter((kind) => state[kind].length);
  byId("examples").replaceChildren(...marked.map((kind) => examples(kind, state[kind])));
}

// The index has no list of folders, so those of the images seen so far are offered.
export function suggestFolders(roots, paths) {
  for (const folder of paths.map((path) => path.slice(0, -1 - fileName(path).length))) {
    const inOnlyRoot = roots.length === 1 && folder.startsWith(roots[0]);
    if (folders.size < SUGGESTED_FOLDERS) folders.add(inOnlyRoot ? folder.slice(roots[0].length + 1) : folder);
  }
  const offered = new Set([...(roots.length > 1 ? roots : []), ...folders].filter(Boolean).sort());
  byId("folders").replaceChildren(...[...offered].map((value) => element("option", { value })));
}

byId("weights").onchange = () => revise({ weights: sliders().map(({ name, value }) => `${name}=${value}`).join() });
byId("reset-weights").onclick = () => revise({ weights: null });
byId("exclude-self").onchange = ({ target }) => revise({ exclude_self: target.checked });
byId("folder").onchange = ({ target }) => revise({ under: target.value });
byId("settings").open = matchMedia("(min-width: 761px)").matches;
