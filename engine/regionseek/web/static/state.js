// All that the page shows follows from its address, which makes back, forward and bookmarks work.

import { encode } from "./api.js";

export const PAGE_SIZE = 24;
const OPTIONS = ["id", "blocks", "box", "anywhere", "method", "weights", "under", "exclude_self"];
export const MARKS = { like: "More like this", unlike: "Less like this" };

export function current() {
  const address = new URLSearchParams(location.search);
  return {
    ...Object.fromEntries([...OPTIONS, "upload", "seed"].map((name) => [name, address.get(name)])),
    like: address.getAll("like"),
    unlike: address.getAll("unlike"),
    page: Math.max(1, parseInt(address.get("page")) || 1),
  };
}

export function go(state) {
  const search = encode({ ...state, page: state.page > 1 && state.page });
  const same = search === location.search.slice(1);
  history[same ? "replaceState" : "pushState"](null, "", search ? `/?${search}` : "/");
  dispatchEvent(new Event("statechange"));
}

export const revise = (changes) => go({ ...current(), page: 1, ...changes });
export const hasQuery = (state) => Boolean(state.id || state.upload);
export const matchesAnywhere = (state) => Boolean(state.box || state.anywhere);

export function searchParameters(state) {
  const options = Object.fromEntries([...OPTIONS, "like", "unlike"].map((name) => [name, state[name]]));
  return { ...options, k: state.page * PAGE_SIZE };
}

export function startQuery(query) {
  const { method, under, exclude_self, weights, ...old } = current();
  const sameTerms = matchesAnywhere(old) === matchesAnywhere(query);
  go({ ...query, method, under, exclude_self, weights: sameTerms && weights });
  scrollTo(0, 0);
}

export const markedId = (mark) => mark.split(":")[0];
export const isMarked = (kind, id) => current()[kind].map(markedId).includes(id);

export function toggleMark(kind, { content_id: id, box }) {
  const state = current();
  const others = (marks) => marks.filter((mark) => markedId(mark) !== id);
  const marks = { like: others(state.like), unlike: others(state.unlike) };
  if (!isMarked(kind, id)) marks[kind].push(box ? `${id}:${box}` : id);
  revise(marks);
}
