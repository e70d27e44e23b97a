// The tabs that ask a model about words and texts.
import { failure, get, post } from "../api.js";
import { address, h, percent } from "../dom.js";
import { addressForm, card, chips, empty, field, later, neighborRanking, ranking, unknownWord, vocabularyNotes, wordInput } from "../parts.js";

async function search({ path, here }, query, more = {}) {
  const [result] = (await post(path("neighbors"), { queries: [query], k: 15, language: here.language, ...more })).results;
  if (result.error) throw failure(result.error);
  return result;
}

function wordField({ here, fields }, label, name, more = {}) {
  return field(label, wordInput(here.ref, here.language, { name, value: fields[name], required: true, ...more }));
}

function startingPoints({ path, here, info }, linkTo) {
  return later(async () => {
    // The very commonest words are mostly "the" and "of".
    const cursor = Math.min(200, Math.floor(info.vocabulary_size / 10));
    const { items } = await get(path("vocabulary"), { limit: 30, cursor, language: here.language });
    return card("Or start from one of these", chips(items.map(({ word }) => word), linkTo));
  });
}

export function neighborsTab(context) {
  const { here, linkTo, fields: { word } } = context;
  const results = async () => {
    const found = await search(context, { word }).catch((error) =>
      error.code === "unknown_word" && /\S\s+\S/.test(word) ? search(context, { text: word }) : Promise.reject(error),
    );
    const onMap = h("a.push", { href: address("model", { ...here, tab: "map", word }) }, "See on the map");
    return card(null, h(".row", h("h2", `Nearest to “${word}”`), onMap), neighborRanking(found, linkTo));
  };
  return [
    addressForm(".row", "model", here, wordField(context, "A word or a phrase", "word", { autofocus: true }), h("button.primary", "Search")),
    word ? later(results, "Searching…", unknownWord(linkTo)) : startingPoints(context, linkTo),
  ];
}

export function analogyTab(context) {
  const { here, linkTo, fields: { a, b, c } } = context;
  const results = async () =>
    card(`${a} is to ${b} as ${c} is to…`, neighborRanking(await search(context, { positive: [b, c], negative: [a] }, { k: 8 }), linkTo));
  const inputs = [
    wordField(context, "This word", "a", { placeholder: "man", autofocus: true }),
    wordField(context, "is to this", "b", { placeholder: "king" }),
    wordField(context, "as this is to what?", "c", { placeholder: "woman" }),
  ];
  return [
    addressForm(".row", "model", here, inputs, h("button.primary", "Solve")),
    a && b && c ? later(results, "Solving…") : empty("Try an analogy", "The step from the first word to the second is taken again from the third."),
  ];
}

export function translateTab(context) {
  const { here, languages, fields: { word } } = context;
  const to = languages.find((language) => language !== here.language);
  const linkIn = (language) => (word) => address("model", { ...here, language, word });
  const results = async () => {
    const found = await search(context, /\S\s+\S/.test(word) ? { text: word } : { word }, { to, k: 10 });
    return card(`“${word}” in ${to}`, neighborRanking(found, linkIn(to)));
  };
  return [
    addressForm(".row", "model", here, wordField(context, `A word or a sentence in ${here.language}`, "word", { autofocus: true }), h("button.primary", "Translate")),
    word ? later(results, "Translating…", unknownWord(linkIn(here.language))) : startingPoints(context, linkIn(here.language)),
  ];
}

export function classifyTab({ here, info, path, fields: { text } }) {
  const results = async () => {
    const [{ labels, coverage, unknown, unfamiliar }] = (await post(path("predict"), { texts: [text], k: 8, language: here.language })).results;
    if (!coverage) return empty("No known word", "The model has seen none of these words, so it does not guess.");
    const note = h("p.quiet", `The model knows ${percent(coverage)} of the words.`);
    const warning = unfamiliar && h("p", "This text is unlike the training texts, so these labels are guesses.");
    return card("Likeliest labels", warning, ranking(labels.map(({ label, probability }) => [label, probability])), note, vocabularyNotes({ unknown }));
  };
  const box = h("textarea", { name: "text", rows: 3, required: true, autofocus: true }, text);
  return [
    addressForm(".stack", "model", here, field("A text", box), h(".row", h("button.primary", "Classify"))),
    text ? later(results, "Classifying…") : card("Its commonest labels", chips(info.labels.slice(0, 40))),
  ];
}
