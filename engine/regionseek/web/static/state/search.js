// A search: all that the user has asked for, as a plain value that is never changed in place. It is kept in the
// address, which makes back, forward and bookmarks work.

import { encode } from "../api.js";

export const PAGE_SIZE = 24;
export const LEAST_SIDE = 8; // pixels; any search of less is a search for a colour
export const ALL_BLOCKS = [1, 2, 3, 4, 5, 6, 7, 8, 9];

const FILTERS = ["under", "since", "until", "where"];
const QUERY = ["id", "text", "not_text"];
const OPTIONS = [...QUERY, "blocks", "box", "anywhere", "same", "method", "weights", "exclude_self", ...FILTERS];
const MARKS = ["like", "unlike"];
const QUESTION = [...OPTIONS, ...MARKS, "upload", "seed", "copies"];
const REPEATED = [...MARKS, "where"];
const KINDS = { blocks: "in_place", box: "anywhere", anywhere: "anywhere", words: "words" };

const pick = (search, names) => Object.fromEntries(names.map((name) => [name, search[name]]));
const positive = (text) => Math.max(0, parseInt(text) || 0);
export const pageOf = (rank) => Math.ceil(rank / PAGE_SIZE);

/** `aside` holds what other modes had chosen; it is kept in the history, but is no part of the address. */
export function fromAddress(query, aside = {}) {
  const address = new URLSearchParams(query);
  const open = ["id", "upload", "text"].some((name) => address.has(name)) ? positive(address.get("open")) : 0;
  return {
    ...Object.fromEntries(
      QUESTION.map((name) => [name, REPEATED.includes(name) ? address.getAll(name) : address.get(name)]),
    ),
    page: pageOf(open) || positive(address.get("page")) || 1,
    open, // the rank of the hit in the viewer
    crop: address.has("crop"),
    aside,
  };
}

export function toAddress(search) {
  const query = encode({ ...pick(search, [...QUESTION, "open", "crop"]), page: search.page > 1 && search.page });
  return query ? `/?${query}` : "/";
}

export const EMPTY = fromAddress("");

/** Equal for searches that differ only in which hits they show, and how. */
export const question = (search) => encode(pick(search, QUESTION));
export const byWords = (search) => Boolean(search.text) && !search.id && !search.upload;
export const queryKey = (search) => (byWords(search) ? `words ${search.text}` : (search.id ?? search.upload));
/** What the page is about: a query, the copies, or the sample. */
export const subject = (search) => queryKey(search) ?? (search.copies ? "copies" : "sample");
export const wantsSimilar = (search) => search.copies === "similar";
export const filters = (search) => pick(search, FILTERS);
export const isFiltered = (search) => FILTERS.some((name) => search[name]?.length);

export function mode(search) {
  if (byWords(search)) return "words";
  return search.box ? "box" : search.anywhere || search.same ? "anywhere" : "blocks";
}

/** Searches of one kind share their methods and weights. */
export const kind = (search) => (search.same ? "same" : KINDS[mode(search)]);
export const numbers = (text) => text.split(",").map(Number);
export const markedId = (mark) => mark.split(":")[0];
export const isMarked = (search, sign, id) => search[sign].map(markedId).includes(id);

export function withoutMark(search, id) {
  const others = (marks) => marks.filter((mark) => markedId(mark) !== id);
  return { ...search, like: others(search.like), unlike: others(search.unlike) };
}

// Examples say what kind of thing is wanted, so they wait while the very thing is looked for.
export const parameters = (search) => pick(search, search.same ? OPTIONS : [...OPTIONS, ...MARKS]);

export function methodName(search, collection) {
  return (
    search.method ?? (kind(search) === "in_place" ? collection.default_method : collection.default_method_anywhere)
  );
}

export const usesBlocks = (search, collection) =>
  mode(search) === "blocks" && Boolean(collection.methods[methodName(search, collection)]?.uses_blocks);

/** The search in another mode. What that mode cannot use is set aside, and comes back with its own mode. */
export function inMode(search, collection, choice) {
  const { method, weights, aside } = search;
  const kept = { blocks: search.blocks ?? aside.blocks, box: search.box ?? aside.box };
  const next = { ...search, blocks: null, box: null, anywhere: null, ...choice };
  if (mode(search) === "blocks") kept.blocks = search.blocks;
  else if (mode(next) === "blocks") next.blocks = kept.blocks;
  next.aside = { ...aside, ...kept };
  if (kind(next) === kind(search)) return next;
  const fits = Object.keys(collection.methods[method]?.[kind(next)] ?? {}).length > 0;
  next.aside[kind(search)] = { method, weights };
  return { ...next, ...(aside[kind(next)] ?? { method: fits ? method : null, weights: null }) };
}
