// A path that can be read and copied exactly, its spaces included.

import { say } from "../state/actions.js";
import { element, iconButton, nameOf } from "./dom.js";

export function copyablePath(path) {
  const text = nameOf(path);
  async function copy() {
    try {
      await navigator.clipboard.writeText(path);
    } catch {
      // Browsers offer that interface only on localhost and over HTTPS.
      getSelection().selectAllChildren(text);
      if (!document.execCommand("copy")) return say("the browser would not copy the path; it is selected for you");
    }
    say("the path is copied");
  }
  return element("p", { className: "path" }, text, iconButton("copy", "Copy the path", copy));
}
