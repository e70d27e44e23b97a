// The tab that searches a model's documents.
import { failure, post } from "../api.js";
import { address, count, h } from "../dom.js";
import { addressForm, card, empty, field, later, table } from "../parts.js";

const SHOWN_CHARACTERS = 240;
const SHOWN_FIELDS = 6;

function shortened(value) {
  const text = [value ?? ""].flat().join(", ");
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}

function unknownNote({ unknown, corrections }) {
  const spelt = (word) => (Object.hasOwn(corrections, word) ? `“${word}” (taken for “${corrections[word]}”)` : `“${word}”`);
  return unknown.length > 0 && h("p.quiet", `No document has ${unknown.map(spelt).join(", ")}.`);
}

export function searchTab({ here, info, path, fields: { q, like } }) {
  const { fields, text_columns, count: documents } = info.documents;
  const shown = [...new Set([...text_columns.filter((name) => Object.hasOwn(fields, name)), ...Object.keys(fields)])].slice(0, SHOWN_FIELDS);
  const row = (hit) => [
    hit.id,
    ...shown.map((name) => h("p", shortened(hit.fields[name]))),
    h("a", { href: address("model", { ...here, like: hit.id }) }, "Similar"),
  ];
  const results = async () => {
    const [result] = (await post(path("search"), { queries: [q ? { text: q } : { id: like }], fields: shown })).results;
    if (result.error) throw failure(result.error);
    const hits = result.hits.length ? table(["Id", ...shown, ""], result.hits.map(row)) : h("p.quiet", "Nothing was found.");
    return card(q ? `Best for “${q}”` : `Most like ${like}`, unknownNote(result), hits);
  };
  const box = h("input", { name: "q", value: q, required: true, autofocus: true });
  return [
    addressForm(".row", "model", here, field("Search for", box), h("button.primary", "Search")),
    q || like ? later(results, "Searching…") : empty(`${count(documents)} documents`, "Type a question, some words or a part number."),
  ];
}
