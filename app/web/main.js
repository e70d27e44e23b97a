// Shows the view that the address names. A view is a function of the address's fields.
import { fill, h } from "./dom.js";
import { empty, later, problem } from "./parts.js";
import { compareView } from "./views/compare.js";
import { jobsView, jobView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { trainView } from "./views/train.js";

const VIEWS = new Map(
  Object.entries({ models: modelsView, model: modelView, compare: compareView, train: trainView, jobs: jobsView, job: jobView }),
);
const main = document.querySelector("main");
const missing = async () => empty("No such page", "The address may be mistyped.", h("a.button", { href: "#/" }, "See the models"));

function show() {
  const [, name = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/s) ?? [];
  const [view, fields] = [name || "models", Object.fromEntries(new URLSearchParams(query))];
  for (const link of document.querySelectorAll("header [data-for]")) {
    link.ariaCurrent = link.dataset.for.split(" ").includes(view) ? "page" : null;
  }
  document.title = [fields.word, fields.ref, view, "nearword"].filter(Boolean).join(" · ");
  const retry = h(".row", h("button", { onclick: show }, "Try again"));
  const load = async () => {
    const content = await (VIEWS.get(view) ?? missing)(fields);
    requestAnimationFrame(() => (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true }));
    return content;
  };
  fill(main, later(load, undefined, (error) => problem(error, retry)));
  main.firstChild.removeAttribute("aria-live");
}

addEventListener("hashchange", show);
show();
