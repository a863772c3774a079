// Groups of copies, side by side. Nothing here deletes a file.

import { startQuery } from "../state/actions.js";
import { byteSize, fileName } from "../words.js";
import { copyablePath } from "./clipboard.js";
import { byId, element, fill } from "./dom.js";
import { framed } from "./pictures.js";

function copy(file, position) {
  const label = `Search with ${fileName(file.path)}`;
  const onclick = () => startQuery({ id: file.content_id });
  const facts = [`${file.width} × ${file.height}`, byteSize(file.bytes), file.taken?.slice(0, 10)]
    .filter(Boolean)
    .join(" · ");
  return element(
    "li",
    { className: "card" },
    element("button", { className: "cell", title: label, ariaLabel: label, onclick }, framed(file, "small", false)),
    position === 0 && element("span", { className: "badge" }, "Best copy"),
    element("p", { className: "name" }, facts),
    copyablePath(file.path),
  );
}

export function drawCopies({ shown }) {
  const groups = shown?.copies?.groups;
  byId("copies").hidden = byId("copies-advice").hidden = !groups?.length;
  fill(byId("copies"), [groups], () =>
    (groups ?? []).map((files) => element("li", {}, element("ol", {}, ...files.map(copy)))),
  );
}
