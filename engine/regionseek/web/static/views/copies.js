// Groups of copies, side by side. Nothing here deletes a file.

import { startQuery } from "../state/actions.js";
import { byteSize, counted, fileName } from "../words.js";
import { copyablePath } from "./clipboard.js";
import { byId, element, fill } from "./dom.js";
import { framed } from "./pictures.js";

function dated({ taken, modified }) {
  return taken ? `taken ${taken.slice(0, 10)}` : modified && `saved ${modified.slice(0, 10)}`;
}

function memberCard(file, position) {
  const label = `Search with ${fileName(file.path)}`;
  const onclick = () => startQuery({ id: file.content_id });
  const facts = [`${file.width} × ${file.height}`, byteSize(file.bytes), dated(file)].filter(Boolean);
  return element(
    "li",
    { className: "card" },
    element("button", { className: "cell", title: label, ariaLabel: label, onclick }, framed(file, "small", false)),
    element("span", { className: position ? "badge plain" : "badge" }, position ? file.relation : "best copy"),
    element("p", { className: "facts number" }, ...facts.map((fact) => element("span", {}, fact))),
    copyablePath(file.path),
  );
}

function group({ members, files }) {
  const rest =
    files > members.length &&
    element("p", { className: "muted" }, `And ${counted(files - members.length, "more file")}.`);
  return element("li", {}, element("ol", {}, ...members.map(memberCard)), rest);
}

export function drawCopies({ shown }) {
  const groups = shown?.groups;
  byId("copies").hidden = byId("copies-advice").hidden = !groups?.length;
  fill(byId("copies"), [groups], () => (groups ?? []).map(group));
}
