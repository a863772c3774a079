// Groups of copies or of similar photos, side by side. Nothing here deletes a file.

import { revise, startQuery } from "../state/actions.js";
import { subject, wantsSimilar } from "../state/search.js";
import { byteSize, counted, fileName } from "../words.js";
import { copyablePath } from "./clipboard.js";
import { byId, element, fill, write } from "./dom.js";
import { framed } from "./pictures.js";

const ADVICE = {
  copies: "Each group is one picture, with its best copy first. This page deletes nothing.",
  similar: "Versions and bursts, to review. The files of a group differ, and are not safe to delete.",
};

function dated({ taken, modified }) {
  return taken ? `taken ${taken.slice(0, 10)}` : modified && `saved ${modified.slice(0, 10)}`;
}

function memberCard(file, isBestCopy) {
  const label = `Search with ${fileName(file.path)}`;
  const onclick = () => startQuery({ id: file.content_id });
  const facts = [`${file.width} × ${file.height}`, byteSize(file.bytes), dated(file)].filter(Boolean);
  return element(
    "li",
    { className: "card" },
    element("button", { className: "cell", title: label, ariaLabel: label, onclick }, framed(file, "small", false)),
    element("span", { className: isBestCopy ? "badge" : "badge plain" }, isBestCopy ? "best copy" : file.relation),
    element("p", { className: "facts number" }, ...facts.map((fact) => element("span", {}, fact))),
    copyablePath(file.path),
  );
}

function group({ members, files }, similar) {
  const rest =
    files > members.length &&
    element("p", { className: "muted" }, `And ${counted(files - members.length, "more file")}.`);
  return element(
    "li",
    {},
    element("ol", {}, ...members.map((file, position) => memberCard(file, !position && !similar))),
    rest,
  );
}

export function drawCopies({ shown, search }) {
  byId("likeness").hidden = subject(search) !== "copies";
  for (const button of byId("likeness").children)
    button.ariaPressed = (button.value === "similar") === wantsSimilar(search);
  const similar = shown && wantsSimilar(shown.search);
  write(byId("copies-advice"), similar ? ADVICE.similar : ADVICE.copies);
  const groups = shown?.groups;
  byId("copies").hidden = byId("copies-advice").hidden = !groups?.length;
  fill(byId("copies"), [groups], () => (groups ?? []).map((one) => group(one, similar)));
}

for (const button of byId("likeness").children) button.onclick = () => revise({ copies: button.value });
