// What the page has to say: a notice in place of the results, banners above them, and a passing toast.

import { clearFilters, chooseSame, revise, startOver } from "../state/actions.js";
import { reload } from "../state/loading.js";
import { isFiltered, queryKey, subject, wantsSimilar } from "../state/search.js";
import { number, sentence } from "../words.js";
import { byId, element, fill, icon, withCommands, write } from "./dom.js";
import { picturesInView } from "./pictures.js";

const TITLES = { sample: "Cannot show the collection", copies: "Cannot list the copies" };
const TRY_AGAIN = ["Try again", () => reload()];
const SIGN_IN = ["Sign in", () => location.reload()];
const SHARED_CAUSES = ["folder_offline", "unreachable", "signed_out"];

// What follows the semicolon is advice for the command line.
const remarkOf = ({ remark }) => remark?.split(";")[0];

/** Only what can help, as [label, action]. */
function remedies({ failure, search, shown }) {
  if (failure.kind === "signed_out") return [SIGN_IN];
  if (failure.kind === "unknown_folder") {
    return [
      ...failure.about.map((under) => [`Use ${under}`, () => revise({ under })]),
      ["All folders", () => revise({ under: null })],
    ];
  }
  const canUndo = shown && !["unreachable", "not_indexed"].includes(failure.kind);
  return [
    failure.passing && TRY_AGAIN,
    canUndo && ["Undo", () => revise(shown.search)],
    !canUndo && failure.kind !== "unreachable" && (queryKey(search) || isFiltered(search)) && ["Start over", startOver],
  ];
}

function emptiness({ search, answer, hits, sample, groups }, collection) {
  const widen = (isFiltered(search) || search.exclude_self) && ["Clear the filters", clearFilters];
  if ((hits ?? sample ?? groups).length) return null;
  if (!collection.images) return { title: "No images yet", text: "add some with regionseek ingest" };
  if (groups && wantsSimilar(search))
    return { title: "No similar photos", text: "no image here is a version of another", actions: [widen] };
  if (groups) return { title: "No copies", text: "no two files here hold the same picture", actions: [widen] };
  if (!search.same) return { title: "No matches", text: "no image passes the filters", actions: [widen] };
  const text = remarkOf(answer) ?? "no image could be confirmed to hold this very thing";
  return { title: "No match", text, actions: [["Show things like this", () => chooseSame(false)], widen] };
}

function notice(state) {
  const { failure, search, shown, collection } = state;
  if (shown) return emptiness(shown, collection);
  return (
    failure && {
      problem: true,
      title: TITLES[subject(search)] ?? "Cannot search",
      text: failure.message,
      actions: remedies(state),
    }
  );
}

function absences({ missing, failure }) {
  const failures = picturesInView().map((address) => missing.get(address));
  const shared = failures.filter((other) => SHARED_CAUSES.includes(other?.kind) && other.message !== failure?.message);
  return [...Map.groupBy(shared, ({ message }) => message)].map(([message, [{ kind }]]) =>
    kind === "signed_out"
      ? { text: message, actions: [SIGN_IN] }
      : { text: `${message}. The pictures will appear when it is back` },
  );
}

function banners(state) {
  const { failure, shown, waiting, note, search, collection } = state;
  const slowly = search.copies
    ? "the files are still being compared"
    : "the server has not answered yet; it may be busy, or stuck";
  const most = collection?.limits.hits;
  const atLimit = shown?.answer && !shown.more && shown.answer.found === most;
  return [
    failure &&
      shown && { problem: true, text: `${failure.message}. What you see is from before`, actions: remedies(state) },
    waiting === "long" && { text: slowly, actions: [!search.copies && TRY_AGAIN] },
    note && { text: note, actions: [search.page > 1 && ["First page", () => revise({})]] },
    ...absences(state),
    ...((shown?.answer ?? shown?.copies)?.notes ?? []).map((text) => ({ text })),
    shown?.hits?.length && shown.answer.remark && { text: remarkOf(shown.answer) },
    atLimit && { text: `the page ends at ${number(most)} hits; regionseek search -k gives more` },
  ].filter(Boolean);
}

const buttons = (actions = []) =>
  actions.filter(Boolean).map(([label, onclick]) => element("button", { onclick }, label));

function banner({ problem, text, actions }) {
  const properties = problem ? { className: "banner problem", role: "alert" } : { className: "banner" };
  return element(
    "div",
    properties,
    icon(problem ? "problem" : "note"),
    element("p", {}, ...withCommands(sentence(text))),
    ...buttons(actions),
  );
}

export function drawMessages(state) {
  const [instead, above] = [notice(state), banners(state)];
  byId("notice").hidden = !instead;
  byId("notice").classList.toggle("problem", Boolean(instead?.problem));
  fill(byId("notice"), [JSON.stringify(instead)], () => {
    if (!instead) return [];
    const explanation = element("p", { className: "muted" }, ...withCommands(sentence(instead.text)));
    const choices = element("div", {}, ...buttons(instead.actions));
    return [icon(instead.problem ? "problem" : "search"), element("h2", {}, instead.title), explanation, choices];
  });
  fill(byId("banners"), [JSON.stringify(above), state.failure && state.shown], () => above.map(banner));
  // A dialog covers all that is outside it.
  const host = state.search.open ? byId("viewer") : document.body;
  if (byId("toast").parentNode !== host) host.append(byId("toast"));
  write(byId("toast"), state.toast ? sentence(state.toast.text) : "");
}
