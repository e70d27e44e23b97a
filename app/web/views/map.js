import { get } from "../api.js";
import { address, count, h } from "../dom.js";
import { addressForm, card, field, later, select, unknownWord, vocabularyNotes, wordInput } from "../parts.js";
import { drawMap } from "../plots.js";

export function mapTab({ here, fields, path, linkTo }) {
  const { word } = fields;
  const limit = fields.limit ?? (word ? "200" : "1000");
  const draw = async () => {
    const map = await get(path("map"), { word, limit, language: here.language });
    const title = `The ${count(map.words.length)} ${word ? `words nearest to “${word}”` : "commonest words"}`;
    const plot = h(".plot.map", { tabindex: 0, role: "application", "aria-label": `${title}. Arrow keys pan; plus and minus zoom.` });
    const zoom = drawMap(plot, map, (chosen) => (location.hash = linkTo(chosen)), map.words[0] === word);
    const button = (text, label, scale) => h("button", { "aria-label": label, onclick: () => zoom(scale) }, text);
    const buttons = h(".row.push", button("+", "Zoom in", 0.6), button("−", "Zoom out", 1 / 0.6));
    const hint = h("p.quiet", "Drag to pan, scroll to zoom, and click a point for its neighbours. Only nearness has meaning.");
    return card(null, h(".row", h("h2", title), buttons), vocabularyNotes(map), plot, hint);
  };
  const sizes = [50, 200, 1000, 3000, 10000].map((size) => [String(size), count(size)]);
  const around = wordInput(here.ref, here.language, { name: "word", value: word, placeholder: "the commonest words" });
  return [
    addressForm(".row", "model", here, field("Around", around), field("Words", select("limit", sizes, limit)), h("button.primary", "Draw")),
    later(draw, "Laying out the words…", unknownWord((word) => address("model", { ...here, word, limit }))),
  ];
}
