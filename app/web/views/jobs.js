import { get, pathOf, post } from "../api.js";
import { address, count, duration, fill, h, percent, when } from "../dom.js";
import { action, badge, card, empty, problem, table } from "../parts.js";
import { drawLoss } from "../plots.js";
import { evaluationName, evaluationScore, heldOutScore, settingsTable } from "./about.js";

const isUnfinished = (job) => job.state === "queued" || job.state === "running";
const subject = (job) => job.result?.model ?? (job.spec.spec ?? job.spec).model;

/** Calls `step` again and again, until it returns false or the element leaves the page. */
function poll(element, outlet, milliseconds, step) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    const again = await step().then(
      (more) => (fill(outlet), more),
      (error) => (fill(outlet, problem(error)), error.code !== "unauthorized"),
    );
    if (again) poll(element, outlet, milliseconds, step);
  }, milliseconds);
}

export async function jobsView({ cursor }) {
  const [list, outlet] = [h(".stack"), h(".stack")];
  const row = (job) => [
    h("a", { href: address("job", { id: job.id }) }, subject(job)),
    job.type,
    h(".row", badge(job.state), job.state === "running" && percent(job.progress)),
    when(job.created_at),
  ];
  const refresh = async () => {
    const { items, next } = await get("jobs", { limit: 50, cursor });
    if (list.contains(document.activeElement)) return true; // someone is tabbing through it
    const start = h("a.button.primary", { href: address("train") }, "Train a model");
    const older = next && h("a", { href: address("jobs", { cursor: next }) }, "Older jobs");
    fill(list, items.length ? card(null, table(["Model", "Type", "State", "Submitted?"], items.map(row)), older) : empty("No jobs yet", "Training, imports and evaluations appear here.", start));
    return items.some(isUnfinished);
  };
  if (await refresh()) poll(list, outlet, 1500, refresh);
  return [h("h1", "Jobs"), outlet, list];
}

export async function jobView({ id }) {
  const path = pathOf("jobs", id);
  const [title, status, outlet, refused, settings] = [h(".row"), h("section.card"), h(".stack"), h(".stack"), h(".stack")];
  const plot = h(".plot", { role: "img", "aria-label": "The loss of each epoch" });
  const curve = card("Loss", plot);
  const cancel = action("", "Cancel", refused, () => post(`${path}/cancel`));
  const timeLeft = estimator();
  let drawn = "";
  const refresh = async () => {
    const job = await get(path);
    fill(title, h("h1", subject(job)), h("span.quiet", job.type), badge(job.state));
    fill(status, isUnfinished(job) ? progress(job, timeLeft(job)) : outcome(job));
    fill(settings, settingsTable(job.spec));
    cancel.hidden = !isUnfinished(job);
    curve.hidden = !job.history.length;
    if (job.history.length && drawn !== (drawn = JSON.stringify(job.history.at(-1)))) {
      drawLoss(plot, job.history);
    }
    return isUnfinished(job);
  };
  if (await refresh()) poll(status, outlet, 400, refresh);
  return [h(".row", title, h(".push", cancel)), outlet, refused, status, curve, h("details.card", h("summary", "Settings"), settings)];
}

/** From the pace within the present stage, as this page has seen it. */
function estimator() {
  let first;
  return ({ stage, progress }) => {
    if (first?.stage !== stage || progress < first.progress) first = { stage, progress, at: Date.now() };
    const [done, seconds] = [progress - first.progress, (Date.now() - first.at) / 1000];
    return stage !== "reading" && done > 0 && seconds > 0.7 ? (seconds * (1 - progress)) / done : null;
  };
}

function progress(job, secondsLeft) {
  const last = job.history.at(-1);
  const facts = [
    job.state === "queued" ? "Waiting for a worker" : `${percent(job.progress)} · ${job.stage ?? "starting"}`,
    last && `epoch ${last.epoch}${job.spec.epochs ? ` of ${job.spec.epochs}` : ""}`,
    last && `${(last.words_per_second / 1e6).toFixed(1)}M words/s`,
    secondsLeft && `about ${duration(secondsLeft)} left`,
  ];
  return [h("progress", { value: job.progress, "aria-label": "Progress" }), h("p.quiet", facts.filter(Boolean).join(" · "))];
}

function outcome(job) {
  if (job.state !== "succeeded") {
    const again = h(".row", h("a.button", { href: address("train", { dataset: job.spec.dataset }) }, "Change the settings"));
    return [job.error ? problem(job.error) : h("p", "The job was cancelled, and nothing was published."), !["evaluate", "compress"].includes(job.type) && again];
  }
  const { result } = job;
  const ref = result.model ?? job.spec.model;
  const columns = result.read?.text_columns ? ` from “${result.read.text_columns.join("” and “")}”` : "";
  const dropped = Object.entries(result.read?.dropped ?? {}).map(([reason, times]) => `${count(times)} ${reason}`);
  const compare = result.live === false && h("a.button", { href: address("compare", { other: ref }) }, "Compare with the live version");
  return [
    h("p", `Finished in ${duration((new Date(job.finished_at) - new Date(job.started_at)) / 1000)}.`, result.read && ` Read ${count(result.read.rows)} rows${columns}.`),
    dropped.length > 0 && h("p.quiet", `Left out: ${dropped.join(", ")}.`),
    result.drift && h("p", `It takes ${count(result.bytes)} bytes, and ${result.source} takes ${count(result.source_bytes)}.`),
    result.drift && table(["How far its answers moved", ""], Object.entries(result.drift).map(([name, value]) => [name.replaceAll("_", " "), String(value)])),
    result.calibration && result.validation?.texts && heldOutScore(result.validation),
    (result.notes ?? []).map((note) => h("p.quiet", note)),
    result.task && h("p", `${evaluationName(result)}: `, evaluationScore(result)),
    ref && h(".row", h("a.button.primary", { href: address("model", { ref }) }, `Explore ${ref}`), compare),
  ];
}
