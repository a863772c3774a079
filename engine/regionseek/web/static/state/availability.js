// Why pictures do not load, and when they will again.

import { Failure, failureOf } from "../api.js";
import { deliver, state, update } from "./store.js";

const RECHECK_MILLISECONDS = 3000;

function forget(addresses) {
  return { missing: new Map([...state.missing].filter(([address]) => !addresses.includes(address))) };
}

export async function pictureFailed(address) {
  const failure = (await failureOf(address)) ?? new Failure("the picture did not load", { passing: true });
  await deliver(null, ({ missing }) => ({ missing: new Map(missing).set(address, failure) }));
}

export function pictureLoaded(address) {
  if (state.missing.has(address)) update(forget([address]));
}

/** For as long as the page lives. `inView` gives the addresses of the pictures that it holds. */
export async function watchMissing(inView) {
  const watched = inView().filter((address) => !document.hidden && state.missing.get(address)?.passing);
  // One picture is asked for on behalf of all that fail for its reason.
  for (const [message, addresses] of Map.groupBy(watched, (address) => state.missing.get(address).message)) {
    if ((await failureOf(addresses[0]))?.message !== message) await deliver(null, () => forget(addresses));
  }
  setTimeout(watchMissing, RECHECK_MILLISECONDS, inView);
}
