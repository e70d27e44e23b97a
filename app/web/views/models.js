import { everything } from "../api.js";
import { address, count, h, when } from "../dom.js";
import { badge, card, empty, table } from "../parts.js";

export async function modelsView() {
  const versions = await everything("models");
  const train = h("a.button.primary", { href: address("train") }, "Train a model");
  if (!versions.length) {
    return empty("No models yet", "Drop in a text file, a table or existing vectors, and explore the result in seconds.", train);
  }
  const row = (info) => [
    h(".row", h("a", { href: address("model", { ref: info.model }) }, info.model), info.live && badge("live")),
    info.type,
    count(info.vocabulary_size),
    count(info.dim),
    when(info.created_at),
  ];
  return [
    h(".row", h("h1", "Models"), h(".push", train)),
    card(null, table(["Version", "Type", "Words", "Dimensions?", "Made?"], versions.map(row))),
  ];
}
