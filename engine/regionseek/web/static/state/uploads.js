// The server keeps no upload, so the history's photos are held here, each under the key in its address.

import { Failure } from "../api.js";

const uploads = new Map();

/** The bytes are copied at once, so that the file may be renamed or deleted meanwhile. */
export function keepUpload(file, mostBytes) {
  const key = Math.random().toString(36).slice(2, 10);
  const content = copy(file, mostBytes);
  content.catch(() => {}); // reported to whoever asks for the upload
  uploads.set(key, { name: file.name, content });
  return key;
}

async function copy(file, mostBytes) {
  if (file.size > mostBytes)
    throw new Failure(`the file is over the limit of ${mostBytes / 1e6} MB; choose a smaller copy`);
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Failure(`the file ${file.name} cannot be read, or is a folder; choose one photo`);
  }
}

export function upload(key) {
  if (!uploads.has(key)) throw new Failure("an uploaded photo is forgotten when the page is reloaded; choose it again");
  return uploads.get(key);
}

export const bodyOf = (search) => (search.id || !search.upload ? null : upload(search.upload).content);
