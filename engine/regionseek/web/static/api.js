// Calls of the server's JSON API.

/** Why something cannot be shown. `kind` and `about` are the API's `cause` and `about`, or the page's own. */
export class Failure extends Error {
  constructor(message, { kind = null, about = [], passing = false } = {}) {
    super(message);
    Object.assign(this, { kind, about, passing }); // passing: the same request may succeed later
  }
}

const PASSING_CAUSES = ["folder_offline", "file_missing"];
const UNREACHABLE = "the server does not answer; check that regionseek serve is still running";
const SIGNED_OUT = "the server has been started again with a new token; sign in with the one that it printed";

export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value)).toString();
}

const url = (path, parameters = {}) => `/api/${path}?${encode(parameters)}`;

async function refusal(response, content) {
  const { status } = response;
  if (status === 401) return new Failure(SIGNED_OUT, { kind: "signed_out" });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { detail, cause, about } = isJson
    ? JSON.parse(await content.text())
    : { detail: `the server failed (${status})` };
  return new Failure(detail, {
    kind: cause,
    about,
    passing: status >= 500 || status === 408 || PASSING_CAUSES.includes(cause),
  });
}

async function call(address, { body, signal } = {}) {
  let response, content;
  try {
    response = await fetch(address, { method: body ? "POST" : "GET", body, signal });
    content = await response.blob();
  } catch {
    throw new Failure(UNREACHABLE, { kind: "unreachable", passing: true });
  }
  if (!response.ok) throw await refusal(response, content);
  return { headers: response.headers, content };
}

const json = async (address, options) => JSON.parse(await (await call(address, options)).content.text());

export const collection = (signal) => json(url("collection"), { signal });
export const folders = (near, signal) => json(url("folders", { near }), { signal });
export const sample = (parameters, signal) => json(url("sample", parameters), { signal });
export const copies = (parameters, signal) => json(url("duplicates", parameters), { signal });
export const image = (id, signal) => json(url(`images/${encodeURIComponent(id)}`), { signal });
export const search = (parameters, body, signal) => json(url("search", parameters), { body, signal });
export const download = async (parameters, body) => (await call(url("search", parameters), { body })).content;
export const thumbnailUrl = (id, size = "small", box = null) =>
  url(`images/${encodeURIComponent(id)}/thumbnail`, { size, box: box?.join() });

/** Why a picture does not load, or null if it does. An <img> does not tell. */
export const failureOf = (address) =>
  call(address).then(
    () => null,
    (failure) => failure,
  );

export async function preview(body, signal) {
  const { headers, content } = await call(url("preview"), { body, signal });
  const [width, height] = ["Image-Width", "Image-Height"].map((name) => Number(headers.get(name)));
  return { url: URL.createObjectURL(content), width, height };
}
