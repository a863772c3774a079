// The header's filters and links, and the ways in which a photo comes to the page.

import { revise, say, searchWithFile, showCopies, startOver, suggestFolders } from "../state/actions.js";
import { subject } from "../state/search.js";
import { state } from "../state/store.js";
import { counted } from "../words.js";
import { byId, element, fill, hasModifier, whenChanged, write } from "./dom.js";

const FIELDS = { under: byId("folder"), since: byId("since"), until: byId("until") };

function period({ since, until }) {
  if (since && until) return `${since} to ${until}`;
  return since ? `From ${since}` : until ? `Until ${until}` : "Any date";
}

export function drawHeader({ search, collection, folders }) {
  write(byId("count"), collection ? counted(collection.images, "image") : "");
  write(byId("upload-limit"), collection ? `Up to ${collection.limits.upload_bytes / 1e6} MB.` : "");
  // What is being typed stays, until the search itself has another value.
  for (const [name, field] of Object.entries(FIELDS)) {
    whenChanged(field, [search[name]], () => field.value === search[name] || (field.value = search[name] ?? ""));
  }
  fill(byId("folders"), [folders], () => folders.map((value) => element("option", { value })));
  write(byId("period"), period(search));
  byId("dates").classList.toggle("active", Boolean(search.since || search.until));
  byId("dates").hidden = subject(search) === "copies";
  byId("copies-link").ariaCurrent = subject(search) === "copies" ? "page" : null;
  byId("welcome").hidden = subject(search) !== "sample";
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
byId("dates").onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  byId("dates").open = false;
  byId("dates").firstElementChild.focus();
};
addEventListener("click", ({ target }) => byId("dates").contains(target) || (byId("dates").open = false));

for (const [id, action] of Object.entries({ home: startOver, "copies-link": showCopies })) {
  byId(id).onclick = (event) => {
    if (hasModifier(event)) return;
    event.preventDefault();
    action();
  };
}

const chooser = byId("file");
for (const button of document.querySelectorAll("[data-choose]")) button.onclick = () => chooser.click();
chooser.onchange = () => {
  searchWithFile(chooser.files[0]);
  chooser.value = "";
};
addEventListener("paste", (event) => searchWithFile(event.clipboardData.files[0]));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").hidden = false;
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) byId("drop").hidden = true;
});
addEventListener("drop", (event) => {
  const { files, items } = event.dataTransfer;
  byId("drop").hidden = true;
  if (!files.length) return;
  event.preventDefault();
  const isFolder = [...items].find((item) => item.kind === "file").webkitGetAsEntry()?.isDirectory;
  if (isFolder) say("that is a folder; drop one photo, or add the folder to the collection with regionseek ingest");
  else searchWithFile(files[0]);
});
