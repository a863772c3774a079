// The header's links and search bar, and the ways in which a photo comes to the page.

import { say, searchWithFile, searchWithWords, showCopies, startOver } from "../state/actions.js";
import { subject } from "../state/search.js";
import { byId, hasModifier, showValue, write } from "./dom.js";

const words = byId("words");

export function drawHeader({ search, collection }) {
  write(byId("upload-limit"), collection ? `Up to ${collection.limits.upload_bytes / 1e6} MB.` : "");
  showValue(words, search.text);
  byId("copies-link").ariaCurrent = subject(search) === "copies" ? "page" : null;
  byId("welcome").hidden = subject(search) !== "sample";
  byId("needs-text").hidden = !collection?.unavailable.text;
}

byId("bar").onsubmit = (event) => {
  event.preventDefault();
  searchWithWords(words.value);
  if (matchMedia("(pointer: coarse)").matches) words.blur(); // the keyboard would cover the hits
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || hasModifier(event) || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  words.focus();
  words.select();
});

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
