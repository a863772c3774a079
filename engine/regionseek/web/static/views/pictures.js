// Pictures, the found part on them, what stands in for those that do not load, and the colours of terms.

import { thumbnailUrl } from "../api.js";
import { pictureFailed, pictureLoaded } from "../state/availability.js";
import { sentence } from "../words.js";
import { element, icon, svgElement, whenChanged } from "./dom.js";

const CROP_MARGIN = 0.12;
const TONES = 5;
const ABSENCES = {
  folder_offline: "Folder offline",
  file_missing: "File missing",
  file_changed: "Edited since indexing",
  not_indexed: "No longer indexed",
  unreachable: "Server not answering",
  signed_out: "Signed out",
};

const pictures = () => [...document.querySelectorAll(".picture")];
export const picturesInView = () => pictures().map((node) => node.dataset.address);
export const picture = (address) => element("span", { className: "picture", dataset: { address } });

/** Fills in every picture that the other views have placed. */
export function drawPictures({ missing }) {
  for (const node of pictures()) {
    const { address } = node.dataset;
    const failure = missing.get(address);
    whenChanged(node, [failure?.message], () => {
      const events = { onload: () => pictureLoaded(address), onerror: () => pictureFailed(address) };
      const isNew = !node.firstChild; // it tries for itself, whatever became of an earlier one
      node.replaceChildren(
        ...(!failure || isNew ? [element("img", { src: address, alt: "", draggable: false, ...events })] : []),
      );
      if (failure) node.append(standIn(failure));
    });
  }
}

function standIn({ kind, message }) {
  return element(
    "span",
    { className: "absent", title: sentence(message) },
    icon("image"),
    ABSENCES[kind] ?? "Cannot be shown",
  );
}

/** The part of an image that is shown: all of it, or its box with a margin. */
export function regionOf({ box, width, height }, crop) {
  if (!crop || !box) return [0, 0, width, height];
  const margin = Math.round(CROP_MARGIN * Math.max(box[2], box[3]));
  const [left, top] = [Math.max(0, box[0] - margin), Math.max(0, box[1] - margin)];
  return [
    left,
    top,
    Math.min(width, box[0] + box[2] + margin) - left,
    Math.min(height, box[1] + box[3] + margin) - top,
  ];
}

export const shapeOf = ([, , width, height]) => ({ "--ratio": width / height });

const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

function foundPart({ box, outline }, region) {
  const points = (outline ?? corners(box)).join(" ");
  return svgElement(
    "svg",
    { class: outline ? "found checked" : "found", viewBox: region.join(" "), preserveAspectRatio: "none" },
    svgElement("path", { d: `M${corners(region).join(" ")}ZM${points}Z` }),
    svgElement("polygon", { points }),
  );
}

export function framed(image, size, crop) {
  const region = regionOf(image, crop);
  const address = thumbnailUrl(image.content_id, size, crop && image.box ? region : null);
  return element(
    "span",
    { className: "frame", style: shapeOf(region) },
    picture(address),
    (image.box ?? image.outline) && foundPart(image, region),
  );
}

export const termTone = (position) => ({ "--tone": `var(--term-${position % TONES})` });

export function termLabel(term, position, detail = "") {
  const swatch = element("span", { className: "swatch", style: termTone(position) });
  return element("span", { className: "term" }, swatch, `${term.replace("_", " ")} ${detail}`.trim());
}
