import { everything, get, pathOf, post } from "../api.js";
import { address, count, go, h, percent } from "../dom.js";
import { action, addressForm, badge, card, chips, empty, field, later, neighborRanking, select, table, wordInput } from "../parts.js";
import { evaluationName, evaluationScore } from "./about.js";
import { promoteButton } from "./model.js";

const nameOf = (info) => info.model.split("@")[0];

export async function compareView(fields) {
  const versions = await everything("models");
  if (versions.length < 2) {
    const train = h("a.button.primary", { href: address("train") }, "Train another");
    return empty("Nothing to compare yet", "A comparison needs two versions.", train);
  }
  // The server says what a ref stands for, or that there is no such version.
  const find = async (ref) => {
    const pinned = ref && (await get(pathOf("models", ref))).model;
    return versions.find(({ model }) => model === pinned);
  };
  const next = (await find(fields.other)) ?? versions[0];
  const others = versions.filter((info) => info !== next);
  const siblings = others.filter((info) => nameOf(info) === nameOf(next));
  const current = (await find(fields.ref)) ?? siblings.find(({ live }) => live) ?? siblings[0] ?? others[0];
  const here = { ref: current.model, other: next.model };
  const language = (current.languages[0] ?? next.languages[0])?.language;
  const own = (info) => (info.languages.length ? language : undefined);
  const options = versions.map(({ model, live }) => [model, live ? `${model} (live)` : model]);
  const outlet = h(".stack");
  return [
    h(".row", h("h1", "Compare"), h(".push", promoteButton(next, outlet, "compare", here))),
    outlet,
    addressForm(
      ".row", "compare", {},
      field("From", select("ref", options, here.ref)),
      field("To", select("other", options, here.other)),
      field("A word to look at", wordInput(here.ref, own(current), { name: "word", value: fields.word })),
      h("button", "Compare"),
    ),
    fields.word && h(".columns", [current, next].map((info) => neighborsIn(info.model, fields.word, own(info)))),
    later(async () => report(await get(pathOf("models", here.ref, "compare"), { other: here.other, language }), next, here), "Comparing…"),
  ];
}

function neighborsIn(ref, word, language) {
  const load = async () => neighborRanking(await get(pathOf("models", ref, "neighbors"), { word, language }));
  return card(`“${word}” in ${ref}`, later(load));
}

function report(found, next, here) {
  const { vocabulary, bands, moved } = found;
  const linkTo = (word) => address("compare", { ...here, word });
  const outlet = h(".stack");
  const trainTwin = async () => {
    const twin = { ...next.spec, model: `${nameOf(next).slice(0, 58)}-twin`, seed: next.spec.seed + 1, promote: false };
    go("job", { id: (await post("jobs", twin)).id });
  };
  const band = (b) => [
    `${count(b.first_rank)}–${count(b.last_rank)}`,
    percent(b.overlap),
    b.noise_overlap == null ? "–" : percent(b.noise_overlap),
    percent(b.still_near),
    badge(b.verdict),
  ];
  const canMeasure = !found.same_recipe && !found.noise_measured_on && !["import", "align"].includes(next.type);
  return [
    card(
      "Neighbours",
      h("p.quiet", found.note),
      bands.length > 0 && table(["Words by rank", "Top 10 kept", "Kept by chance", "Still in top 50?", "Verdict"], bands.map(band)),
      canMeasure && h(".row", action("", "Train a twin to measure chance", outlet, trainTwin)),
      outlet,
      moved.length > 0 &&
        table(["Moved", "Was near", "Now near"], moved.map((m) => [h("a", { href: linkTo(m.word) }, m.word), chips(m.before), chips(m.after)])),
    ),
    h(
      ".columns",
      card(
        "Vocabulary",
        h("p", `${count(vocabulary.shared)} words are shared, ${count(vocabulary.gained)} gained and ${count(vocabulary.lost)} lost.`),
        vocabulary.gained > 0 && [h("p.quiet", "Commonest gained"), chips(vocabulary.commonest_gained)],
        vocabulary.lost > 0 && [h("p.quiet", "Commonest lost"), chips(vocabulary.commonest_lost)],
      ),
      card("Evaluations", evaluations(found)),
    ),
  ];
}

function evaluations({ model, other, evaluations: byVersion }) {
  const sides = [model, other].map((ref) => new Map(byVersion[ref].map((e) => [evaluationName(e), e])));
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  if (!names.length) return h("p.quiet", "Neither version has been evaluated. Each model's About tab can do that.");
  return table(["Test", model, other], names.map((name) => [name, ...sides.map((side) => (side.has(name) ? evaluationScore(side.get(name)) : "–"))]));
}
