// Pictures with a box on them, and the colours of terms.

import { thumbnailUrl } from "./api.js";
import { element, icon } from "./dom.js";

export function photo(src) {
  const placeholder = () => element("span", { className: "offline" }, icon("image"), "Offline");
  return element("img", { src, alt: "", draggable: false, onerror: ({ target }) => target.replaceWith(placeholder()) });
}

export function placeBox(node, [x, y, w, h], { width, height }) {
  const shares = { left: x / width, top: y / height, width: w / width, height: h / height };
  for (const [side, share] of Object.entries(shares)) node.style[side] = `${100 * share}%`;
  return node;
}

export const shapeOf = ({ width, height }) => ({ "--ratio": width / height });

export function framed(image, size) {
  const box = image.box && placeBox(element("span", { className: "box" }), image.box, image);
  const picture = photo(thumbnailUrl(image.content_id, size));
  return element("span", { className: "frame", style: shapeOf(image) }, picture, box);
}

export const termTone = (position) => ({ "--tone": `var(--term-${position})` });
export const percent = (share) => `${Math.round(100 * share)}%`;

export function termLabel(term, position, detail = "") {
  const swatch = element("span", { className: "swatch", style: termTone(position) });
  return element("span", { className: "term" }, swatch, `${term.replace("_", " ")} ${detail}`.trim());
}
