// Fetches what the search needs. One load runs at a time: the next one ends it, and it then changes nothing.

import * as api from "../api.js";
import { fileName } from "../words.js";
import * as searches from "./search.js";
import { deliver, navigate, state, until, update } from "./store.js";
import { bodyOf, upload } from "./uploads.js";

const { PAGE_SIZE, LEAST_SIDE, question, queryKey, subject } = searches;
const SAMPLE_SIZE = 48;
const COPY_GROUPS = 12;
const PATIENCE_MILLISECONDS = 5000;
const RETRY_MILLISECONDS = 3000;
const RETRIED_UNASKED = ["unreachable", "folder_offline"];
const NOTES = {
  changed: "the collection has changed, so the hits have been ranked again",
  changedOrDeeper: "the collection has changed or a deeper search has found more, so the hits have been ranked again",
  markGone: "a marked photo is no longer in the index, so its mark has been removed",
};

export const newSeed = () => 1 + Math.floor(Math.random() * 1e6);
const firstSeed = newSeed();
let running = new AbortController();
let requested = null;

const requestOf = (search) => `${question(search)} ${search.page}`;

/** Called after each change of the search. */
export function follow(pause) {
  const { search, shown, query, flips, collection } = state;
  if (requestOf(search) === requested) return;
  const sameQuery = query?.key === queryKey(search);
  const stillAutomatic = sameQuery && !search.blocks && searches.usesBlocks(search, collection);
  // While one query is refined, its hits stay in view until the new ones come.
  const kept = shown && subject(shown.search) === subject(search) ? shown : null;
  reload(
    { shown: kept, query: sameQuery ? query : null, flips: stillAutomatic ? flips : [], failure: null, note: null },
    pause,
  );
}

export async function reload(changes = { failure: null }, pause = 0) {
  running.abort();
  const { signal } = (running = new AbortController());
  const { search } = state;
  const mayHaveChanged = Boolean(
    state.failure || changes.note || (search.same && state.collection?.unavailable.points),
  );
  requested = requestOf(search);
  update({ waiting: "briefly", ...changes });
  const patience = setTimeout(
    () => deliver(signal, () => ({ waiting: "long" })).catch(() => {}),
    PATIENCE_MILLISECONDS,
  );
  try {
    await new Promise((resume) => setTimeout(resume, pause));
    if (!state.query || mayHaveChanged) {
      const collection = await api.collection(signal);
      await deliver(signal, () => ({ collection }));
    }
    const shown = await (queryKey(search) ? loadHits : search.copies ? loadCopies : loadSample)(search, signal);
    clearTimeout(patience);
    await show(shown, signal);
  } catch (error) {
    await recover(error, signal).catch(() => {});
  } finally {
    clearTimeout(patience);
  }
}

export function reloadChanged() {
  const { shown, search } = state;
  // The more hits are asked for, the more images have their points checked.
  const mayBeDeeper = "points" in shown.answer.weights && search.page !== shown.search.page;
  return reload({ note: mayBeDeeper ? NOTES.changedOrDeeper : NOTES.changed, shown: { ...shown, outdated: true } });
}

export const openedHit = ({ search, shown }) => shown?.hits?.find(({ rank }) => rank === search.open);

/** A loader that has moved on to another page has thereby ended its own signal, and gives nothing to show. */
async function show(shown, signal) {
  // New hits must not replace the one that is being looked at.
  await until((now) => !openedHit(now) || !now.waiting);
  await deliver(signal, () => ({ shown, waiting: null, failure: null }));
  if (state.search.open > shown.answer?.found) showLast(shown.answer.found);
}

async function recover(failure, signal) {
  signal.throwIfAborted();
  if (!(failure instanceof api.Failure)) reportError(failure);
  if (failure.kind === "hits_changed") return reloadChanged();
  if (failure.kind === "not_indexed") {
    const unmarked = searches.withoutMark(state.search, failure.about[0]);
    if (question(unmarked) !== question(state.search)) {
      navigate(unmarked, { replace: true });
      return update({ note: NOTES.markGone });
    }
    failure.message = "this photo is no longer in the index";
  }
  await deliver(signal, () => ({ failure, waiting: null }));
  if (RETRIED_UNASKED.includes(failure.kind))
    setTimeout(() => signal.aborted || reload({ waiting: null }), RETRY_MILLISECONDS);
}

async function loadSample(search, signal) {
  const parameters = { ...searches.filters(search), count: SAMPLE_SIZE, seed: search.seed ?? firstSeed };
  return { search, sample: await api.sample(parameters, signal) };
}

async function loadCopies(search, signal) {
  const turnsPage = state.shown && question(state.shown.search) === question(search);
  const copies = turnsPage
    ? state.shown.copies
    : await api.copies({ under: search.under, where: search.where, similar: searches.wantsSimilar(search) }, signal);
  signal.throwIfAborted();
  const lastPage = Math.ceil(copies.groups.length / COPY_GROUPS) || 1;
  if (search.page > lastPage) return navigate({ ...state.search, page: lastPage }, { replace: true });
  const groups = copies.groups.slice((search.page - 1) * COPY_GROUPS, search.page * COPY_GROUPS);
  return { search, copies, groups, more: search.page < lastPage };
}

async function describeQuery(search, signal) {
  if (searches.byWords(search)) return { name: search.text };
  if (search.id) {
    const { paths, width, height } = await api.image(search.id, signal);
    return { name: fileName(paths[0]), url: api.thumbnailUrl(search.id, "large"), width, height };
  }
  const photo = upload(search.upload);
  // Browsers cannot show HEIC, TIFF or RAW, and may turn other formats differently from the search.
  photo.preview ??= await api.preview(await photo.content, signal);
  return { name: photo.name, ...photo.preview };
}

function requireSize(search, query) {
  const [what, width, height] = search.box
    ? ["box", ...searches.numbers(search.box).slice(2)]
    : ["photo", query.width, query.height];
  if (Math.min(width, height) >= LEAST_SIDE) return;
  throw new api.Failure(`the ${what} is too small: ${width} × ${height} pixels, where each side needs ${LEAST_SIDE}`);
}

/** The digest of a hit on screen that the new page's answer must hold too, if the two are to fit together. */
function expectedDigest(search) {
  const { shown } = state;
  if (!shown?.hits.length || shown.outdated || question(shown.search) !== question(search)) return null;
  if (search.page > shown.search.page) return shown.hits.at(-1).digest;
  return search.page === shown.search.page - 1 ? shown.hits[0].digest : null;
}

function showLast(rank) {
  const open = Math.min(state.search.open, rank);
  navigate({ ...state.search, page: searches.pageOf(rank) || 1, open }, { replace: true });
}

async function loadHits(search, signal) {
  if (!state.query) {
    const query = { key: queryKey(search), ...(await describeQuery(search, signal)) };
    await deliver(signal, () => ({ query }));
  }
  signal.throwIfAborted();
  if (state.query.url) requireSize(search, state.query);
  const mostHits = state.collection.limits.hits;
  const offset = (search.page - 1) * PAGE_SIZE;
  if (offset >= mostHits) return showLast(mostHits);
  // One hit more than is shown tells whether there is a next page.
  const range = { offset, k: Math.min(offset + PAGE_SIZE + 1, mostHits), expect: expectedDigest(search) };
  const answer = await api.search({ ...searches.parameters(search), ...range }, await bodyOf(search), signal);
  signal.throwIfAborted();
  if (offset && !answer.hits.length) return showLast(answer.found);
  if (!search.blocks && searches.usesBlocks(search, state.collection)) await learnSelection(answer, signal);
  return { search, k: range.k, answer, hits: answer.hits.slice(0, PAGE_SIZE), more: answer.hits.length > PAGE_SIZE };
}

/** Blocks that were clicked meanwhile are toggled now, so that the same clicks give the same search at any speed. */
async function learnSelection({ blocks, fallback }, signal) {
  await deliver(signal, ({ query }) => ({ query: { ...query, automatic: { blocks, fallback } } }));
  const { flips, search } = state;
  if (!flips.length) return;
  const chosen = searches.ALL_BLOCKS.filter((block) => blocks.includes(block) !== flips.includes(block));
  update({ flips: [] });
  if (chosen.length) navigate({ ...search, blocks: chosen.join(), page: 1 });
}
