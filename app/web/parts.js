// Pieces that several views use.
import { get, pathOf } from "./api.js";
import { fill, go, h } from "./dom.js";

export const loading = (text = "Loading…") => h(".loading", { role: "status" }, text);
export const badge = (state) => h(`span.badge.${state}`, state);
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const empty = (title, text, action) => h(".card.empty", h("h2", title), h("p.quiet", text), action);
export const field = (label, control) => h("label", label, control);

/** The API puts field names between backticks. */
export function problem(error, ...more) {
  const parts = error.message.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
  return h(".error.stack", { role: "alert" }, h("p", parts), more);
}

/** Shows that it is loading, then what `load` gives, or its error. */
export function later(load, text, onError = problem) {
  const holder = h(".stack", { "aria-live": "polite" }, loading(text));
  load().then(
    (content) => fill(holder, content),
    (error) => fill(holder, onError(error)),
  );
  return holder;
}

/** A button that is disabled while it works, and shows its error in `outlet`. */
export function action(selector, label, outlet, work) {
  const onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    fill(outlet);
    await work().catch((error) => fill(outlet, problem(error)));
    button.disabled = false;
  };
  return h(`button${selector}`, { type: "button", onclick }, label);
}

export function select(name, options, chosen, onchange) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const listed = items.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name, ...(onchange && { onchange }) }, listed);
}

/** Submitting it goes to the view, with the form's fields in the address. */
export function addressForm(selector, view, kept, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(view, { ...kept, ...Object.fromEntries(new FormData(event.target)) });
  };
  return h(`form${selector}`, { onsubmit }, children);
}

/** A heading that ends in "?" marks a column that narrow screens leave out. */
export function table(headings, rows) {
  const kind = (at) => (headings[at].endsWith("?") ? ".wide-only" : "");
  const head = headings.map((heading, at) => h(`th${kind(at)}`, { scope: "col" }, heading.replace(/\?$/, "")));
  const body = rows.map((row) => h("tr", row.map((cell, at) => h(`td${kind(at)}`, {}, cell))));
  return h(".scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

export function chips(words, linkTo) {
  const chip = (word) => (linkTo ? h("a.chip", { href: linkTo(word) }, word) : h("span.chip", word));
  return h(".chips", words.map(chip));
}

/** [name, score] pairs, each over a bar as long as its score. */
export function ranking(pairs, linkTo) {
  const item = ([name, score]) =>
    h(
      "li",
      { style: `--share: ${100 * Math.min(1, Math.max(0, score))}%` },
      linkTo ? h("a", { href: linkTo(name) }, name) : h("span", name),
      h("span.quiet", score.toFixed(3)),
    );
  return pairs.length ? h("ol.ranking", pairs.map(item)) : h("p.quiet", "Nothing was found.");
}

/** Which words of a query the model left out, or did not take as they stand. */
export function vocabularyNotes({ unknown = [], parts = {} }) {
  const notes = Object.entries(parts).map(([word, tokens]) => `“${word}” was answered from “${tokens.join("”, “")}”.`);
  if (unknown.length) notes.push(`Unknown words were left out: “${unknown.join("”, “")}”.`);
  return notes.map((note) => h("p.quiet", note));
}

export function neighborRanking(result, linkTo) {
  const pairs = result.neighbors.map(({ word, score }) => [word, score]);
  return h(".stack", vocabularyNotes(result), ranking(pairs, linkTo));
}

export const unknownWord = (linkTo) => (error) =>
  error.suggestions?.length
    ? problem({ message: error.message.replace(/Did you mean.*/s, "Did you mean:") }, chips(error.suggestions, linkTo))
    : problem(error);

/** A text box that completes words from the model's vocabulary. */
export function wordInput(ref, language, properties) {
  const options = h("datalist", { id: `words-${properties.name}` });
  const oninput = async () => {
    const prefix = input.value;
    const page = await get(pathOf("models", ref, "vocabulary"), { prefix, language, limit: 8 }).catch(() => null);
    if (page && input.value === prefix) fill(options, page.items.map(({ word }) => h("option", { value: word })));
  };
  const input = h("input", { list: options.id, autocomplete: "off", autocapitalize: "off", oninput, ...properties });
  return [input, options];
}
