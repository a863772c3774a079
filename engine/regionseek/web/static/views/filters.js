// The filters for a folder and for dates, and the opening and closing of the header's popovers.

import { revise, suggestFolders } from "../state/actions.js";
import { subject } from "../state/search.js";
import { state } from "../state/store.js";
import { byId, element, fill, showValue, write } from "./dom.js";

const FIELDS = { under: byId("folder"), since: byId("since"), until: byId("until") };

function period({ since, until }) {
  if (since && until) return `${since} to ${until}`;
  return since ? `From ${since}` : until ? `Until ${until}` : "Any date";
}

export function drawFilters({ search, folders }) {
  for (const [name, field] of Object.entries(FIELDS)) showValue(field, search[name]);
  fill(byId("folders"), [folders], () => folders.map((value) => element("option", { value })));
  write(byId("period"), period(search));
  byId("dates").classList.toggle("active", Boolean(search.since || search.until));
  byId("dates").hidden = subject(search) === "copies";
}

function applyField(name) {
  const value = FIELDS[name].value || null;
  if (FIELDS[name].validity.valid && value !== state.search[name]) revise({ [name]: value });
}

for (const [name, field] of Object.entries(FIELDS)) field.onchange = () => applyField(name);
FIELDS.under.onfocus = () => suggestFolders("");
FIELDS.under.oninput = ({ target }) => {
  if (!target.value) applyField("under");
  suggestFolders(target.value);
};
// Leaving the field would first search with what is being cleared.
byId("all-folders").onmousedown = (event) => event.preventDefault();
byId("all-folders").onclick = () => {
  FIELDS.under.value = "";
  FIELDS.under.focus();
  applyField("under");
};
byId("any-date").onclick = () => {
  byId("dates").open = false;
  revise({ since: null, until: null });
};

for (const popover of document.querySelectorAll(".popover")) {
  popover.onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    popover.open = false;
    popover.firstElementChild.focus();
  };
  // The path, since what was clicked may have been removed by now.
  addEventListener("click", (event) => event.composedPath().includes(popover) || (popover.open = false));
}
