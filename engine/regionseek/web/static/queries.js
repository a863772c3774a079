// Where a query comes from: the index, or a file that is dropped, pasted or chosen.

import * as api from "./api.js";
import { byId, fileName } from "./dom.js";
import { startQuery } from "./state.js";

// The server keeps no upload, so the history's files are held here, under the key in the address.
const uploads = new Map();

export const uploadedFile = (state) => uploads.get(state.upload)?.file;

export async function describeQuery(state, limits, signal) {
  if (state.id) {
    const { paths, width, height } = await api.image(state.id, signal);
    return { name: fileName(paths[0]), url: api.thumbnailUrl(state.id, "large"), width, height };
  }
  const upload = uploads.get(state.upload);
  if (!upload) throw new Error("an uploaded photo is forgotten when the page is reloaded; choose it again");
  if (upload.file.size > limits.upload_bytes) {
    throw new Error(`the file is over the limit of ${limits.upload_bytes / 1e6} MB; choose a smaller copy`);
  }
  // Browsers cannot show HEIC, TIFF or RAW, and may turn other formats differently from the search.
  upload.preview ??= await api.preview(upload.file, signal);
  return { name: upload.file.name, ...upload.preview };
}

function searchWith(file) {
  if (!file) return;
  const key = Math.random().toString(36).slice(2, 10);
  uploads.set(key, { file });
  startQuery({ upload: key });
}

export function acceptFiles() {
  const chooser = byId("file");
  for (const button of document.querySelectorAll("[data-choose]")) button.onclick = () => chooser.click();
  chooser.onchange = () => {
    searchWith(chooser.files[0]);
    chooser.value = "";
  };
  addEventListener("paste", (event) => searchWith(event.clipboardData.files[0]));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").hidden = false;
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) byId("drop").hidden = true;
  });
  addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length) event.preventDefault();
    byId("drop").hidden = true;
    searchWith(event.dataTransfer.files[0]);
  });
}
