// Calls of the server's JSON API.

export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value)).toString();
}

async function call(path, parameters = {}, { body, signal } = {}) {
  let response;
  try {
    response = await fetch(`/api/${path}?${encode(parameters)}`, { method: body ? "POST" : "GET", body, signal });
  } catch {
    throw new Error("the server does not answer; check that regionseek serve is still running");
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ detail: `the server failed with status ${response.status}` }));
  throw new Error(refusal.detail);
}

const json = async (...request) => (await call(...request)).json();

export const collection = (signal) => json("collection", {}, { signal });
export const sample = (parameters, signal) => json("sample", parameters, { signal });
export const image = (id, signal) => json(`images/${encodeURIComponent(id)}`, {}, { signal });
export const search = (parameters, body, signal) => json("search", parameters, { body, signal });
export const download = async (parameters, body) => (await call("search", parameters, { body })).blob();
export const thumbnailUrl = (id, size = "small") => `/api/images/${encodeURIComponent(id)}/thumbnail?size=${size}`;

export async function preview(body, signal) {
  const response = await call("preview", {}, { body, signal });
  const [width, height] = ["Image-Width", "Image-Height"].map((name) => Number(response.headers.get(name)));
  return { url: URL.createObjectURL(await response.blob()), width, height };
}
