// The query's panel: its picture, its blocks, what is to be matched, and the marked examples.

import { thumbnailUrl } from "../api.js";
import * as actions from "../state/actions.js";
import { ALL_BLOCKS, byWords, isMarked, markedId, mode, queryKey, usesBlocks } from "../state/search.js";
import { MARK_LABELS } from "../words.js";
import { drawBox } from "./box.js";
import { byId, element, fill, icon, nameOf, showValue, write } from "./dom.js";
import { picture } from "./pictures.js";

const BY_TOUCH = matchMedia("(pointer: coarse)").matches;
const CHANGE_BLOCKS = BY_TOUCH
  ? "Tap blocks to change them, or choose Box."
  : "Click blocks to change them, or drag a box.";
const HINTS = {
  guessing: `Looking for the subject. ${CHANGE_BLOCKS}`,
  automatic: `The bright blocks are a guess at the subject. ${CHANGE_BLOCKS}`,
  fallback: `No subject stood out, so all blocks count. ${CHANGE_BLOCKS}`,
  chosen: "Your blocks are compared in place.",
  whole: "This method compares whole images.",
  same: "Each hit is checked to hold this very thing. That needs detail, such as print or a pattern.",
  box: "This part is looked for anywhere in each image. Drag the box to move it, and its handles to resize it.",
  words: "Each hit's box is the part that fits these words best. Mark hits to sharpen the search.",
  anywhere: "The whole photo is looked for in any part of each image, which suits a crop or a logo.",
};

function hint({ search, query, collection }) {
  if (search.same) return HINTS.same;
  if (mode(search) !== "blocks") return HINTS[mode(search)];
  if (!usesBlocks(search, collection)) return HINTS.whole;
  if (search.blocks) return HINTS.chosen;
  return !query.automatic ? HINTS.guessing : query.automatic.fallback ? HINTS.fallback : HINTS.automatic;
}

function drawBlocks(state) {
  const { search, query, collection, flips, draftBox } = state;
  const selected = actions.selectedBlocks(state);
  byId("blocks").hidden = !query || Boolean(draftBox) || !usesBlocks(search, collection);
  for (const button of byId("blocks").children) {
    const block = Number(button.value);
    button.ariaPressed = selected ? selected.includes(block) : flips.includes(block) ? "mixed" : null;
  }
  byId("automatic").hidden = !search.blocks;
}

function drawSameChoice({ search, collection }) {
  byId("wanted").hidden = !["box", "anywhere"].includes(mode(search));
  for (const button of byId("wanted").children) button.ariaPressed = (button.value === "same") === Boolean(search.same);
  const lacksPoints = Boolean(collection?.unavailable.points);
  byId("needs-points").hidden = byId("wanted").hidden || !lacksPoints;
}

function examples(sign, marks) {
  const chip = (id, position) => {
    const label = `Remove example ${position + 1} of “${MARK_LABELS[sign]}”`;
    const onclick = () => actions.removeMark(id);
    return element(
      "button",
      { className: "example", dataset: { id }, title: label, ariaLabel: label, onclick },
      picture(thumbnailUrl(id)),
      icon("close"),
    );
  };
  const style = { "--tone": `var(--${sign})` };
  return (
    marks.length &&
    element("section", { style }, element("h2", {}, MARK_LABELS[sign]), ...marks.map(markedId).map(chip))
  );
}

// The chips change with the hits, so that nothing moves under the pointer during a run of clicks.
function drawExamples({ search, shown, failure }) {
  const { like, unlike, same } = shown && !failure ? shown.search : search;
  const hadFocus = byId("examples").contains(document.activeElement);
  fill(byId("examples"), [like.join(), unlike.join()], () => [examples("like", like), examples("unlike", unlike)]);
  for (const chip of byId("examples").querySelectorAll("button")) {
    chip.ariaDisabled = !Object.keys(MARK_LABELS).some((sign) => isMarked(search, sign, chip.dataset.id));
  }
  byId("examples").hidden = Boolean(same);
  if (hadFocus && document.activeElement === document.body)
    (byId("examples").querySelector("button") ?? byId("heading")).focus();
}

function drawSubject({ search, query }) {
  const photo = query?.url ? query : null;
  for (const id of ["stage", "modes", "settings"]) byId(id).hidden = byWords(search);
  byId("without").hidden = !byWords(search);
  showValue(byId("not-words"), search.not_text);
  byId("canvas").hidden = !photo;
  if (photo) byId("stage").style.setProperty("--ratio", photo.width / photo.height);
  fill(byId("photo"), [photo?.url], () => [photo && picture(photo.url)]);
  byId("query-name").className = byWords(search) ? "words" : "name muted";
  fill(byId("query-name"), [query?.key], () => [
    query && nameOf(query.name),
    photo && ` · ${photo.width} × ${photo.height}`,
  ]);
}

export function drawQuery(state) {
  const { search, query, failure, collection } = state;
  const lacksText = byWords(search) && Boolean(collection?.unavailable.text);
  byId("query").hidden = !queryKey(search) || (!query && Boolean(failure)) || lacksText;
  document.title = query ? `${query.name} · regionseek` : "regionseek";
  drawSubject(state);
  write(byId("hint"), query ? hint(state) : "");
  for (const button of byId("modes").children) {
    button.ariaPressed = button.value === mode(search);
    button.disabled = !query;
  }
  for (const button of byId("wanted").children) button.disabled = !query;
  drawBlocks(state);
  drawBox(state);
  drawSameChoice(state);
  drawExamples(state);
}

for (const button of byId("modes").children) {
  button.onclick = ({ detail: clicks }) => {
    actions.chooseMode(button.value);
    if (button.value === "box") byId("box").focus({ preventScroll: true, focusVisible: !clicks });
  };
}
for (const button of byId("wanted").children) button.onclick = () => actions.chooseSame(button.value === "same");
byId("not-words").onchange = ({ target }) => actions.revise({ not_text: target.value.trim() || null });
byId("automatic").onclick = actions.selectAutomatically;
byId("blocks").append(
  ...ALL_BLOCKS.map((value) =>
    element("button", { value, ariaLabel: `Block ${value}`, onclick: () => actions.toggleBlock(value) }),
  ),
);
