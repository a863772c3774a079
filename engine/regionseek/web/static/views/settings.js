// The fold with the method and its weights.

import { chooseMethod, revise } from "../state/actions.js";
import { kind, methodName } from "../state/search.js";
import { percent, sentence } from "../words.js";
import { byId, element, fill, whenChanged, withCommands, write } from "./dom.js";
import { termLabel, termTone } from "./pictures.js";

const TERMS = {
  color: "The colours of the compared part.",
  texture: "Its fine patterns, such as fur, grass or brick.",
  shape: "How edges run across the whole image.",
  scene_color: "The colours of the whole image.",
  scene_texture: "The fine patterns of the whole image.",
  neural: "What a neural model sees in the compared part.",
  scene_neural: "What it sees in the whole image.",
  objects: "The most alike object, as a neural model sees it.",
  text: "Names, brands and lettering, as the model for words sees them.",
  points: "Small details that agree in look and in layout.",
};

const sliders = () => [...byId("weights").querySelectorAll("input")];

function drawWeight(input, weight) {
  input.max = Math.max(input.max, weight);
  input.value = weight;
  input.style.setProperty("--filled", percent(weight / input.max));
  input.nextSibling.textContent = Number(Number(weight).toFixed(3));
}

function slider(term, position) {
  const value = element("span", { className: "number muted" });
  const input = element("input", { type: "range", name: term, ariaLabel: `Weight of ${term}`, max: 1, step: 0.025 });
  input.oninput = () => drawWeight(input, input.value);
  const line = element("small", { className: "muted" }, TERMS[term]);
  return element(
    "label",
    { className: "setting", style: termTone(position) },
    termLabel(term, position),
    input,
    value,
    line,
  );
}

function drawWeights(defaults, chosen) {
  const terms = Object.keys(defaults);
  const given = new URLSearchParams(chosen?.replaceAll(",", "&"));
  const weights = terms.map((term) => given.get(term) ?? defaults[term]);
  fill(byId("weights"), terms, () => terms.map(slider));
  for (const [position, input] of sliders().entries())
    whenChanged(input, [weights[position]], () => drawWeight(input, weights[position]));
  byId("weights").hidden = terms.length < 2;
  byId("reset-weights").hidden = !chosen;
}

export function drawSettings({ search, collection }) {
  if (!collection) return;
  const { methods, unavailable } = collection;
  const termsOf = (method) => method?.[kind(search)] ?? {};
  fill(byId("method"), [collection, kind(search)], () => [
    element("option", { value: "" }, `automatic: ${methodName({ ...search, method: null }, collection)}`),
    ...Object.keys(methods)
      .filter((name) => Object.keys(termsOf(methods[name])).length)
      .map((name) => element("option", {}, name)),
  ]);
  byId("method").value = search.method ?? "";
  byId("method-setting").hidden = Boolean(search.same);
  const method = methods[methodName(search, collection)];
  write(byId("method-summary"), method?.summary ? sentence(method.summary) : "");
  drawWeights(termsOf(method), search.weights);
  byId("exclude-self").checked = Boolean(search.exclude_self);
  fill(byId("unavailable"), [collection], () =>
    Object.entries(unavailable).map(([name, reason]) =>
      element("li", {}, element("strong", {}, name), ...withCommands(`: ${reason}.`)),
    ),
  );
}

byId("method").onchange = ({ target }) => chooseMethod(target.value);
byId("weights").onchange = () =>
  revise({
    weights: sliders()
      .map(({ name, value }) => `${name}=${value}`)
      .join(),
  });
byId("reset-weights").onclick = () => revise({ weights: null });
byId("exclude-self").onchange = ({ target }) => revise({ exclude_self: target.checked });
