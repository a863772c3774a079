// The one owner of the page's state. The user's actions call `navigate` or `update`; whatever comes later from the
// network calls `deliver`; and the views are drawn from the state alone.

import { fromAddress, question, toAddress } from "./search.js";

const LONGEST_PRESS_MILLISECONDS = 2000;
const CLICK_MILLISECONDS = 50; // from a finger's lifting to its click

const addressed = () => fromAddress(location.search, history.state?.aside);

export let state = Object.freeze({
  search: addressed(),
  collection: null, // as /api/collection describes it
  query: null, // its key, name, url, width and height, and once known its `automatic` selection of blocks
  shown: null, // the last search that was answered, with its `answer`, `sample` or `copies`
  waiting: null, // "briefly" or "long" while `search` is unanswered
  failure: null, // why `search` has no answer
  note: null, // something that the page did unasked
  flips: [], // blocks that were clicked before the automatic selection was known
  draftBox: null, // while it is dragged
  missing: new Map(), // a failure for each address of a picture that did not load
  folders: [], // suggestions for the folder field
  toast: null,
});

const listeners = [];
const sleepers = [];
let follower;
let press = Promise.resolve();
let returning = null; // while the history steps back: how the search is to be written once it has

export const subscribe = (listener) => listeners.push(listener);

/** The one function that loads what a new search needs. */
export function followSearches(follow) {
  follower = follow;
  history.scrollRestoration = "manual";
  navigate(state.search, { replace: true });
}

export function update(changes) {
  const before = state;
  state = Object.freeze({ ...state, ...changes });
  for (const listener of listeners) listener(state, before);
  for (const resume of sleepers.splice(0)) resume();
}

/** Applies what `changesOf(state)` gives, unless it is no longer wanted. Nothing moves under a pressed pointer. */
export async function deliver(signal, changesOf) {
  await press;
  signal?.throwIfAborted();
  update(changesOf(state));
}

/** Resolves once the state meets a condition. */
export async function until(condition) {
  while (!condition(state)) await new Promise((resume) => sleepers.push(resume));
}

function record(search, method) {
  // The viewer's entry follows that of its own search, unless the page was opened at it.
  const overSearch = Boolean(search.open) && (method === "pushState" || Boolean(history.state?.overSearch));
  history[method]({ aside: search.aside, overSearch }, "", toAddress(search));
}

/** `pause` is the time for which the user may go on, as in a run of marks, before the server is asked. */
export function navigate(search, { replace = false, pause = 0 } = {}) {
  const method = replace || toAddress(search) === toAddress(state.search) ? "replaceState" : "pushState";
  if (!returning) record(search, method);
  else if (method === "pushState") returning = method;
  update({ search, draftBox: null });
  follower(pause);
}

/** Steps back over the viewer's entry. That takes a moment, in which the page carries on. */
export function leaveViewer() {
  if (!returning && history.state?.overSearch) {
    returning = "replaceState";
    history.back();
  }
  navigate({ ...state.search, open: 0 }, { replace: true });
}

addEventListener("popstate", () => {
  if (returning) {
    record(state.search, returning);
    returning = null;
    return;
  }
  const search = addressed();
  const closesViewer = state.search.open && !search.open && question(search) === question(state.search);
  navigate(closesViewer ? { ...state.search, open: 0 } : search, { replace: true });
});

addEventListener("pointerdown", () => {
  press = new Promise((release) => {
    const ended = AbortSignal.timeout(LONGEST_PRESS_MILLISECONDS); // a menu can swallow the pointerup
    ended.onabort = release;
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, () => setTimeout(release, CLICK_MILLISECONDS), { signal: ended });
    }
  });
});
