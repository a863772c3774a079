// Numbers, names and messages as the page writes them.

export const MARK_LABELS = { like: "More like this", unlike: "Less like this" };

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
// A backslash separates only on Windows. Elsewhere it can be part of a name, as in caf\xe9.jpg.
export const fileName = (path) => path.split(/^([A-Z]:|\\)\\/i.test(path) ? "\\" : "/").at(-1);

export function byteSize(bytes) {
  const [unit, size] = bytes >= 1e6 ? ["MB", bytes / 1e6] : ["KB", bytes / 1e3];
  return `${size.toFixed(1)} ${unit}`;
}
