// Shows what the address asks for.

import * as api from "./api.js";
import { byId, counted, element, sentence, toast } from "./dom.js";
import { showHits, showNotice, showSample, showSkeleton } from "./grid.js";
import { termLabel } from "./pictures.js";
import { acceptFiles, describeQuery, uploadedFile } from "./queries.js";
import { showSettings, suggestFolders } from "./settings.js";
import { clearStage, showSelection, showStage } from "./stage.js";
import { PAGE_SIZE, current, go, hasQuery, revise, searchParameters } from "./state.js";
import { closeViewer } from "./viewer.js";

const SAMPLE_SIZE = 48;
const newSeed = () => 1 + Math.floor(Math.random() * 1e6);
const firstSeed = newSeed();
let collection, shownSubject;
let loading = new AbortController();

async function refreshCollection(signal) {
  collection = await api.collection(signal);
  byId("count").textContent = counted(collection.images, "image");
  byId("upload-limit").textContent = `Up to ${collection.limits.upload_bytes / 1e6} MB.`;
}

async function browse(state, signal) {
  const images = await api.sample({ count: SAMPLE_SIZE, under: state.under, seed: state.seed ?? firstSeed }, signal);
  showSample(images);
  suggestFolders(collection.roots, images.flatMap((image) => image.paths));
}

async function search(state, signal) {
  showSettings(state, collection);
  const query = await describeQuery(state, collection.limits, signal).catch((error) => {
    if (!signal.aborted) byId("query").hidden = true;
    throw error;
  });
  signal.throwIfAborted();
  document.title = `${query.name} · regionseek`;
  showStage(state, query, collection);
  const parameters = searchParameters(state);
  // One hit more than is shown tells whether there is a next page.
  const k = Math.min(parameters.k + 1, collection.limits.hits);
  const answer = await api.search({ ...parameters, k, offset: parameters.k - PAGE_SIZE }, uploadedFile(state), signal);
  showSelection(answer);
  showAnswer(state, answer);
}

function showAnswer(state, { hits, weights, searched, notes }) {
  const shown = hits.slice(0, PAGE_SIZE);
  const more = hits.length > shown.length;
  if (!shown.length) {
    clearSummary();
    const widen = () => revise({ under: null, exclude_self: null });
    return showNotice("search", "No matches", "no image is left to show here", { "Search everything": widen });
  }
  showHits(shown);
  suggestFolders(collection.roots, shown.map((hit) => hit.path));
  byId("summary").textContent = `${shown[0].rank}–${shown.at(-1).rank} of ${searched.toLocaleString("en")}`;
  const terms = Object.keys(weights).map((term, position) => termLabel(term, position));
  byId("legend").replaceChildren("Share of the distance", ...terms, ...notes.map((note) => element("em", {}, sentence(note))));
  byId("downloads").hidden = false;
  byId("pages").hidden = state.page === 1 && !more;
  byId("page").textContent = `Page ${state.page}`;
  byId("previous-page").disabled = state.page === 1;
  byId("next-page").disabled = !more;
}

function clearSummary(text = "") {
  byId("summary").textContent = text;
  byId("legend").replaceChildren();
  byId("downloads").hidden = byId("pages").hidden = true;
}

function layOut(state) {
  const searching = hasQuery(state);
  closeViewer();
  document.title = "regionseek";
  byId("welcome").hidden = byId("shuffle").hidden = searching;
  byId("query").hidden = !searching;
  byId("heading").textContent = searching ? "Matches" : "From the collection";
  byId("folder").value = state.under ?? "";
  // While the same query is refined, its old hits stay in view until the new ones come.
  const subject = state.id ?? state.upload;
  if (subject !== shownSubject) clearStage();
  if (subject !== shownSubject || !byId("notice").hidden) {
    clearSummary(searching ? "Searching…" : "Loading…");
    showSkeleton();
  }
  shownSubject = subject;
}

function showFailure(state, error) {
  clearSummary();
  const actions = { "Try again": show };
  if (state.under) actions["All folders"] = () => revise({ under: null });
  if (hasQuery(state)) actions["Start over"] = () => go({});
  showNotice("problem", hasQuery(state) ? "Cannot search" : "Cannot show the collection", error.message, actions);
}

async function show() {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const state = current();
  layOut(state);
  byId("results").ariaBusy = true;
  try {
    if (!collection || !hasQuery(state)) await refreshCollection(signal);
    await (hasQuery(state) ? search : browse)(state, signal);
    if (!hasQuery(state)) clearSummary();
  } catch (error) {
    if (!signal.aborted) showFailure(state, error);
  }
  if (!signal.aborted) byId("results").ariaBusy = false;
}

async function download(kind) {
  const state = current();
  const parameters = searchParameters(state);
  const k = Math.min(parameters.k, collection.limits.hits);
  const href = URL.createObjectURL(await api.download({ ...parameters, k, download: kind }, uploadedFile(state)));
  element("a", { href, download: `hits.${kind}` }).click();
  URL.revokeObjectURL(href);
}

function turnPage(by) {
  revise({ page: current().page + by });
  byId("heading").focus();
}

for (const button of byId("downloads").children) {
  button.onclick = () => download(button.value).catch((error) => toast(error.message));
}
byId("previous-page").onclick = () => turnPage(-1);
byId("next-page").onclick = () => turnPage(1);
byId("shuffle").onclick = () => revise({ seed: newSeed() });
byId("home").onclick = (event) => {
  event.preventDefault();
  go({});
};
addEventListener("popstate", show);
addEventListener("statechange", show);
acceptFiles();
show();
