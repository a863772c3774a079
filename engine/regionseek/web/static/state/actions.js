// All that the user can do. Each action reads the state as it is now, and never what a view last drew.

import * as api from "../api.js";
import { MARK_LABELS } from "../words.js";
import { newSeed, reloadChanged } from "./loading.js";
import * as searches from "./search.js";
import { deliver, leaveViewer, navigate, state, update } from "./store.js";
import { bodyOf, keepUpload } from "./uploads.js";

const { EMPTY, ALL_BLOCKS, LEAST_SIDE, filters, kind, mode } = searches;
const TOAST_MILLISECONDS = 5000;
const MARKING_MILLISECONDS = 500;
const SLOW_DOWNLOAD_MILLISECONDS = 1500;
let suggesting = new AbortController();

export function say(text) {
  const toast = { text };
  update({ toast });
  setTimeout(() => state.toast === toast && update({ toast: null }), TOAST_MILLISECONDS);
}

export function closeViewer() {
  if (state.search.open) leaveViewer();
}

function go(search, how) {
  closeViewer();
  navigate({ ...search, page: 1, open: 0 }, how);
}

export const revise = (changes, how) => go({ ...state.search, ...changes }, how);
export const startOver = () => go(EMPTY);
export const showCopies = () => go({ ...EMPTY, under: state.search.under, where: state.search.where, copies: true });
export const shuffle = () => revise({ seed: newSeed() });
export const clearFilters = () => revise({ ...filters(EMPTY), exclude_self: null });
export const toggleCrop = () => navigate({ ...state.search, crop: !state.search.crop }, { replace: true });
export const turnPage = (by) => navigate({ ...state.search, page: Math.max(1, state.search.page + by), open: 0 });

/** Filters stay, and so do the method and weights that the new query's mode had. */
export function startQuery(query) {
  const { search } = state;
  const next = { ...EMPTY, ...filters(search), exclude_self: search.exclude_self, crop: search.crop, ...query };
  const { method = null, weights = null } = kind(next) === kind(search) ? search : (search.aside[kind(next)] ?? {});
  go({ ...next, method, weights });
}

export function searchWithFile(file) {
  if (file) startQuery({ upload: keepUpload(file, state.collection?.limits.upload_bytes ?? Infinity) });
}

/** With no words left, a search by words ends. */
export function searchWithWords(words) {
  const text = words.trim();
  if (text) startQuery({ text });
  else if (searches.byWords(state.search)) startQuery({});
}

export const addCondition = (condition) => revise({ where: [...new Set([...state.search.where, condition])] });
export const removeCondition = (condition) => revise({ where: state.search.where.filter((one) => one !== condition) });

function changeMode(choice, how) {
  const { search, collection } = state;
  const next = searches.inMode(search, collection, choice);
  const setAside = [
    search.method && !next.method && `the method ${search.method}`,
    search.weights && !next.weights && "your weights",
  ];
  if (setAside.some(Boolean)) say(`set aside until you return to that mode: ${setAside.filter(Boolean).join(" and ")}`);
  go(next, how);
}

export function chooseMode(name) {
  const { search, query } = state;
  if (!query || name === mode(search)) return;
  const { width, height } = query;
  const middle = [width >> 2, height >> 2, Math.ceil(width / 2), Math.ceil(height / 2)].join();
  changeMode({ blocks: { same: null }, box: { box: search.aside.box ?? middle }, anywhere: { anywhere: true } }[name]);
}

export function chooseSame(same) {
  const { box } = state.search;
  changeMode({ box, anywhere: !box, same });
}

export function chooseMethod(method) {
  const { search, collection } = state;
  const blocks = search.blocks ?? search.aside.blocks;
  const next = { ...search, method: method || null, weights: null };
  go({ ...next, blocks: searches.usesBlocks(next, collection) ? blocks : null, aside: { ...search.aside, blocks } });
}

export const selectAutomatically = () => revise({ blocks: null, aside: { ...state.search.aside, blocks: null } });
export const draftBox = (box) => update({ draftBox: box });

export function commitBox(how) {
  const box = state.draftBox;
  if (!box) return;
  if (Math.min(box[2], box[3]) >= LEAST_SIDE) return changeMode({ box: box.join() }, how);
  refuseBox();
}

export function refuseBox() {
  draftBox(null);
  say("that box is too small; drag a larger one");
}

/** Null until the server has said which blocks it selects. */
export function selectedBlocks({ search, query }) {
  if (!search.blocks) return query?.automatic?.blocks ?? null;
  return search.blocks === "all" ? ALL_BLOCKS : searches.numbers(search.blocks);
}

export function toggleBlock(block) {
  const toggled = (blocks) => ALL_BLOCKS.filter((other) => blocks.includes(other) !== (other === block));
  const selected = selectedBlocks(state);
  if (!selected) update({ flips: toggled(state.flips) });
  else if (toggled(selected).length) revise({ blocks: toggled(selected).join() });
  else say("at least one block must stay selected");
}

export function toggleMark(sign, { content_id: id, box }) {
  const { search, collection } = state;
  const next = searches.withoutMark(search, id);
  if (!searches.isMarked(search, sign, id)) next[sign] = [...next[sign], box ? `${id}:${box}` : id];
  const most = collection.limits.examples;
  if (next[sign].length > most) say(`at most ${most} photos can be marked “${MARK_LABELS[sign]}”; remove one first`);
  else go(next, { pause: MARKING_MILLISECONDS });
}

export const removeMark = (id) => go(searches.withoutMark(state.search, id), { pause: MARKING_MILLISECONDS });
export const openHit = ({ rank }) => navigate({ ...state.search, open: rank, page: searches.pageOf(rank) });

export function canStep({ search, shown }, by) {
  const rank = search.open + by;
  return rank >= 1 && Boolean(shown?.answer) && (shown.more || rank <= shown.answer.found);
}

export function stepViewer(by) {
  const open = state.search.open + by;
  if (canStep(state, by)) navigate({ ...state.search, open, page: searches.pageOf(open) }, { replace: true });
}

export async function suggestFolders(text) {
  suggesting.abort();
  const { signal } = (suggesting = new AbortController());
  try {
    const folders = await api.folders(text, signal);
    await deliver(signal, () => ({ folders }));
  } catch {
    // The field works without suggestions, and a search reports whatever is wrong with the server.
  }
}

/** The hits up to the last on screen as a file; or null, with the reason shown. */
export async function hitsAsFile(format) {
  const { shown } = state;
  const last = shown.hits.at(-1);
  const range = { k: shown.k, count: last.rank, expect: last.digest };
  const parameters = { ...searches.parameters(shown.search), ...range, download: format };
  const reassurance = setTimeout(say, SLOW_DOWNLOAD_MILLISECONDS, "waiting for the server to make the file");
  try {
    return await api.download(parameters, await bodyOf(shown.search));
  } catch (failure) {
    const changed = failure.kind === "hits_changed";
    if (changed && state.shown === shown) reloadChanged();
    const reason = changed ? "the collection has changed; download again for the new hits" : failure.message;
    say(`nothing was downloaded: ${reason}`);
    return null;
  } finally {
    clearTimeout(reassurance);
  }
}
