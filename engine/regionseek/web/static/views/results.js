// What surrounds the results: heading, summary, downloads and pages; and where the page scrolls when they change.

import { hitsAsFile, shuffle, toggleCrop, turnPage } from "../state/actions.js";
import { queryKey, subject, wantsSimilar } from "../state/search.js";
import { counted, number } from "../words.js";
import { byId, element, fill, write } from "./dom.js";
import { termLabel } from "./pictures.js";

const HEADINGS = { sample: "From the collection", copies: "Copies" };

function summary({ shown, waiting, search, collection }) {
  if (!shown)
    return !waiting ? "" : queryKey(search) ? "Searching…" : search.copies ? "Comparing the files…" : "Loading…";
  if (shown.copies) return counted(shown.copies.found, "group");
  if (shown.sample) return counted(collection.images, "image");
  if (!shown.hits.length) return "";
  const range = `${number(shown.hits[0].rank)}–${number(shown.hits.at(-1).rank)}`;
  return shown.more ? range : `${range} of ${number(shown.answer.found)}`;
}

function legend(shown) {
  const terms = shown?.hits?.length ? Object.keys(shown.hits[0].shares) : [];
  return terms.length > 1 ? ["Share of the distance", ...terms.map((term, position) => termLabel(term, position))] : [];
}

function drawPager({ shown, search }) {
  const more = Boolean(shown?.more);
  byId("pages").hidden = !shown || (search.page === 1 && !more);
  write(byId("page"), `Page ${search.page}`);
  byId("previous-page").disabled = search.page === 1;
  byId("next-page").disabled = !more && search.page >= shown?.search.page;
}

function scrollToWhatIsNew({ search, shown, failure }, before) {
  if (subject(search) !== subject(before.search)) return scrollTo(0, 0);
  if (failure && !before.failure)
    return (shown ? byId("banners") : byId("notice")).scrollIntoView({ block: "nearest" });
  if (!shown || !before.shown || search.open) return;
  const differs = (name) => String(shown.search[name]) !== String(before.shown.search[name]);
  const { top } = byId("results").getBoundingClientRect();
  if (["like", "unlike", "page"].some(differs) && (top < 0 || top > innerHeight / 2)) byId("results").scrollIntoView();
  if (differs("page") && !byId("grid").contains(document.activeElement)) byId("heading").focus({ preventScroll: true });
}

export function drawResults(state, before) {
  const { search, shown, waiting } = state;
  byId("results").ariaBusy = Boolean(waiting);
  write(byId("heading"), wantsSimilar(search) ? "Similar photos" : (HEADINGS[subject(search)] ?? "Matches"));
  write(byId("summary"), summary(state));
  fill(byId("legend"), [shown], () => legend(shown));
  byId("shuffle").hidden = subject(search) !== "sample";
  byId("downloads").hidden = !shown?.hits?.length;
  byId("crop").hidden = !shown?.hits?.some((hit) => hit.box);
  byId("crop").ariaPressed = search.crop;
  drawPager(state);
  scrollToWhatIsNew(state, before);
}

async function download(format) {
  const file = await hitsAsFile(format);
  if (!file) return;
  const href = URL.createObjectURL(file);
  element("a", { href, download: `hits.${format}` }).click();
  URL.revokeObjectURL(href);
}

for (const button of byId("downloads").children) button.onclick = () => download(button.value);
byId("previous-page").onclick = () => turnPage(-1);
byId("next-page").onclick = () => turnPage(1);
byId("shuffle").onclick = shuffle;
byId("crop").onclick = toggleCrop;
