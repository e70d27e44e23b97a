// One version, with a tab for each thing that it can be asked.
import { get, pathOf, post } from "../api.js";
import { address, count, go, h } from "../dom.js";
import { action, badge, field, select } from "../parts.js";
import { aboutTab } from "./about.js";
import { mapTab } from "./map.js";
import { analogyTab, classifyTab, neighborsTab, translateTab } from "./queries.js";
import { searchTab } from "./search.js";

export function promoteButton(info, outlet, view, fields) {
  const promote = () => post(pathOf("models", info.model, "promote")).then(() => go(view, fields));
  return !info.live && action(".primary", `Make ${info.model} live`, outlet, promote);
}

export async function modelView(fields) {
  const info = await get(pathOf("models", fields.ref));
  const languages = info.languages.map(({ language }) => language);
  const tabs = [
    info.documents && ["search", "Search", searchTab],
    info.labels && ["classify", "Classify", classifyTab],
    languages.length > 1 && ["translate", "Translate", translateTab],
    ["neighbors", "Neighbours", neighborsTab],
    ["analogy", "Analogies", analogyTab],
    ["map", "Map", mapTab],
    ["about", "About", aboutTab],
  ].filter(Boolean);
  const [tab, , content] = tabs.find(([name]) => name === fields.tab) ?? tabs[0];
  const here = { ref: info.model, tab, language: fields.language ?? languages[0] };
  const context = {
    info,
    fields,
    here,
    languages,
    path: (route) => pathOf("models", info.model, route),
    linkTo: (word) => address("model", { ...here, tab: "neighbors", word }),
  };
  const outlet = h(".stack");
  const tabLink = ([name, title]) =>
    h("a", { href: address("model", { ...here, tab: name, word: name === "neighbors" ? fields.word : null }), "aria-current": name === tab && "page" }, title);
  const switchLanguage = (event) => go("model", { ...here, language: event.target.value });
  return [
    h(
      ".row",
      h("h1", info.model),
      info.live && badge("live"),
      h("span.quiet.subtitle", `${info.type} · ${count(info.vocabulary_size)} words · ${count(info.dim)} dimensions`),
      h(".row.push", h("a.button", { href: address("compare", { other: info.model }) }, "Compare"), promoteButton(info, outlet, "model", fields)),
    ),
    outlet,
    h("nav", { "aria-label": "Model" }, tabs.map(tabLink)),
    languages.length > 1 && h(".row", field("Language of your words", select("language", languages, here.language, switchLanguage))),
    content(context),
  ];
}
