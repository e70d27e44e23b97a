import { post, upload } from "../api.js";
import { address, count, go, h, percent, when } from "../dom.js";
import { action, card, field, select, table } from "../parts.js";

const TASKS = [
  ["similarity", "Similarity: two words and a score"],
  ["analogy", "Analogies: four words"],
  ["classification", "Classification: labelled texts"],
  ["translation", "Translation: pairs"],
  ["next_item", "Next item: sessions"],
  ["retrieval", "Retrieval: queries and the ids that answer them"],
];

export function settingsTable(spec) {
  const shown = Object.entries(spec).filter(([, value]) => value != null && value !== false && value.length !== 0);
  const text = (value) => (typeof value === "object" ? JSON.stringify(value).slice(0, 300) : String(value));
  return table(["Setting", "Value"], shown.map(([name, value]) => [h("code", name), h("p", text(value))]));
}

export const evaluationName = ({ task, dataset_name, part }) => `${task} on ${dataset_name}${part === "all" ? "" : " (held-out half)"}`;
export const evaluationScore = ({ score, coverage }) => [score?.toFixed(3) ?? "–", h("span.quiet", ` · ${percent(coverage)} covered`)];
export const heldOutScore = ({ score, texts, majority_baseline }) =>
  h("p", `Its first label was right for ${percent(score)} of ${count(texts)} held-out texts. Always giving the commonest answer scores ${percent(majority_baseline)}.`);

export function aboutTab({ info, here }) {
  const [file, task, outlet] = [h("input", { type: "file" }), select("task", TASKS), h(".stack")];
  const evaluate = async () => {
    if (!file.files.length) throw new Error("Choose a file first.");
    const dataset = (await upload(file.files[0])).id;
    const job = await post("jobs", { type: "evaluate", model: info.model, dataset, task: task.value, language: here.language });
    go("job", { id: job.id });
  };
  // Ids sort by age. An evaluation that is older than the version came with its archive.
  const ranHere = ({ job }) => job >= info.job;
  const scores = info.evaluations.map((e) => [ranHere(e) ? h("a", { href: address("job", { id: e.job }) }, evaluationName(e)) : evaluationName(e), evaluationScore(e)]);
  return h(
    ".columns",
    card(
      "Evaluations",
      info.validation && heldOutScore(info.validation),
      scores.length ? table(["Test", "Score"], scores) : h("p.quiet", "None yet. Score this version on a file of your own."),
      field("Task", task),
      field("File", file),
      h(".row", action("", "Evaluate", outlet, evaluate)),
      outlet,
    ),
    card(
      "How it was made",
      h("p.quiet", h("a", { href: address("job", { id: info.job }) }, "Its job"), ` ended on ${when(info.created_at)}. Its index finds ${(100 * info.index.recall).toFixed(1)}% of the true neighbours.`),
      info.compressed && h("p", `It is a compressed version of ${info.parent}.`),
      info.origin && h("p", `It came in an archive, and was made as ${info.origin.model} on ${when(info.origin.created_at)}.`),
      settingsTable(info.spec),
    ),
  );
}
