// The filter on the user's own columns: its conditions, and the form that adds one.

import { addCondition, removeCondition } from "../state/actions.js";
import { state } from "../state/store.js";
import { counted } from "../words.js";
import { byId, element, fill, iconButton, nameOf, whenChanged, write } from "./dom.js";

const EQUALITY = { "=": "is", "!=": "is not" };
const ORDER = { "<": "<", "<=": "≤", ">": ">", ">=": "≥" };
const EMPTINESS = { " is null": "is empty", " is not null": "is not empty" };
// For the types that have an order.
const INPUT_TYPES = { integer: "number", number: "number", date: "date", datetime: "date" };
const [column, comparison, value] = ["column", "comparison", "value"].map(byId);

const isPlain = (text) => /^[\w.-]+$/.test(text) && !/^(in|is|not|null)$/i.test(text);
const quoted = (text) => (isPlain(text) ? text : `"${text.replaceAll('"', '""')}"`);
const option = (value, label) => element("option", { value }, label);

function drawForm(columns) {
  const { name, type, values, min, max } = columns.find(({ name }) => name === column.value);
  whenChanged(comparison, [name, type], () => {
    const choices = { ...EQUALITY, ...(type in INPUT_TYPES ? ORDER : {}), ...EMPTINESS };
    comparison.replaceChildren(...Object.entries(choices).map(([sign, label]) => option(sign, label)));
    Object.assign(value, { type: INPUT_TYPES[type] ?? "text", value: "" });
  });
  fill(byId("values"), [values], () => (values ?? []).map((one) => option(one.value, counted(one.count, "image"))));
  value.placeholder = value.type === "number" && min !== null ? `${min} to ${max}` : "Value";
  value.disabled = comparison.value in EMPTINESS;
}

const conditionItem = (condition) =>
  element("li", {}, nameOf(condition), iconButton("close", `Remove ${condition}`, () => removeCondition(condition)));

export function drawColumns({ search: { where }, collection }) {
  const columns = collection?.columns ?? [];
  const names = columns.map(({ name }) => name);
  byId("columns").hidden = !columns.length && !where.length;
  byId("columns").classList.toggle("active", where.length > 0);
  write(byId("conditions-count"), where.length ? counted(where.length, "filter") : "Columns");
  const hadFocus = byId("conditions").contains(document.activeElement);
  fill(byId("conditions"), where, () => where.map(conditionItem));
  if (hadFocus && document.activeElement === document.body) byId("columns").firstElementChild.focus();
  byId("condition").hidden = !columns.length;
  fill(column, names, () => names.map((name) => option(name, name)));
  if (columns.length) drawForm(columns);
}

column.onchange = comparison.onchange = () => drawForm(state.collection.columns);
byId("condition").onsubmit = (event) => {
  event.preventDefault();
  addCondition(quoted(column.value) + comparison.value + (value.disabled ? "" : quoted(value.value)));
  value.value = "";
};
