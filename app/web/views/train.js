// From a dropped file to a job: upload, see how it will be read, choose, start.
import { get, jobSpecs, pathOf, post, upload } from "../api.js";
import { count, fill, go, h, withoutBlanks } from "../dom.js";
import { card, chips, field, later, problem, select, table } from "../parts.js";

const NUMBERS = { dim: "Dimensions", window: "Window", epochs: "Epochs", min_count: "Least count of a word" };
const SWITCHES = { phrases: "Learn phrases", subwords: "Guess unseen words", promote: "Make it live" };
const ENCODINGS = ["cp1252", "latin-1", "cp1251", "mac-roman", "shift_jis", "gb18030", "utf-16-le"];
let dropped; // the last file, kept so that it can be sent again in another encoding

/** The specs that need only a name and one dataset, which is what this form can give. */
async function offeredSpecs() {
  const fits = ({ required }) => required.toSorted().join() === "dataset,model,type";
  return Object.fromEntries(Object.entries(await jobSpecs()).filter(([, spec]) => fits(spec)));
}

export async function trainView({ dataset: id }) {
  const [outlet, dataset] = [h(".stack"), id && (await get(pathOf("datasets", id)))];
  const send = async (file, encoding) => {
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    fill(outlet, card(`Uploading ${file.name}`, bar));
    try {
      const stored = await upload(file, { encoding }, (share) => (bar.value = share));
      dropped = { file, id: stored.id };
      go("train", { dataset: stored.id });
    } catch (error) {
      fill(outlet, problem(error));
    }
  };
  return [h("h1", "Train a model"), dropZone(dataset, send), outlet, dataset ? setUp(dataset, await offeredSpecs(), send) : earlierUploads()];
}

function dropZone(dataset, send) {
  const hover = (over) => (event) => (event.preventDefault(), zone.classList.toggle("over", over));
  const ondrop = (event) => (hover(false)(event), event.dataTransfer.files.length && send(event.dataTransfer.files[0]));
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop },
    h("strong", dataset ? dataset.name : "Drop a file here, or choose one"),
    dataset ? `${count(dataset.bytes)} bytes · drop or choose another` : "Text, CSV, Excel, JSON, Parquet, a zip of texts, a nearword archive, or word2vec, GloVe or fastText vectors",
    h("input", { type: "file", onchange: ({ target }) => target.files.length && send(target.files[0]) }),
  );
  return zone;
}

function earlierUploads() {
  return later(async () => {
    const { items } = await get("datasets", { limit: 10 });
    const row = ({ id, name, bytes }) => [h("a", { href: `#/train?dataset=${id}` }, name), `${count(bytes)} bytes`];
    return items.length > 0 && card("Or use an earlier upload", table(["File", "Size"], items.map(row)));
  });
}

function setUp(dataset, specs, send) {
  const [preview, columns, settings, outlet] = [h(".stack"), h(".fields"), h(".fields"), h(".stack")];
  const titles = Object.entries(specs).map(([name, { title }]) => [name, title]);
  const type = select("type", titles, /\.(vec|bin|npz|nearword)(\.\w+)?$/.test(dataset.name) ? "import" : "skipgram");
  const takes = (name) => name in specs[type.value].properties;
  const isSearch = () => takes("pairs_dataset");
  const suggestion = dataset.name.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[_-]+/, "").slice(0, 64) || "model";
  const name = h("input", { name: "model", value: suggestion, required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}", title: "Letters, digits, dots, dashes and underscores" });
  const chosen = (holder) =>
    withoutBlanks(Object.fromEntries([...holder.querySelectorAll("[name]")].map((c) => [c.name, c.type === "checkbox" ? c.checked : c.value])));
  let knownColumns = [];

  const showColumns = (names = knownColumns) => {
    const before = chosen(columns);
    const menu = (label, key, blank) => field(label, select(key, [["", blank], ...names], before[key] ?? "", showPreview));
    const forSessions = [menu(takes("text_column") ? "Or sessions in" : "Sessions are in", "session_column", "–"), menu("with items in", "item_column", "–"), menu("at times in", "time_column", "–")];
    const second = [isSearch() && menu("Ids are in", "id_column", "the obvious column"), takes("label_column") && menu("Labels are in", "label_column", "the obvious column"), takes("session_column") && forSessions];
    knownColumns = names;
    fill(columns, names.length > 0 && [takes("text_column") && menu("Text is in", "text_column", isSearch() ? "all that have words" : "the obvious column"), second]);
  };
  const refusal = (error) => {
    if (error.columns) showColumns(error.columns);
    const again = ({ target }) => send(dropped.file, target.value);
    const canResend = ["bad_encoding", "binary_file"].includes(error.code) && dropped?.id === dataset.id;
    return problem(error, canResend && h(".row", field("Read it again as", select("encoding", [["", "choose…"], ...ENCODINGS], "", again))));
  };
  const readRows = async () => {
    const { label_column, ...reading } = chosen(columns);
    const found = await get(pathOf("datasets", dataset.id, "preview"), { rows: 5, ...reading });
    if (!knownColumns.length) showColumns(found.columns);
    const where = found.text_columns.length ? `, with the text in “${found.text_columns.join("”, “")}”` : "";
    const rows = found.rows.map(({ text, tokens }) => [h("p.quiet", text.length > 160 ? `${text.slice(0, 160)}…` : text), chips(tokens.slice(0, 24))]);
    return [h("p", `Read as ${found.format}${where}.`), rows.length ? table(["Row?", "First tokens"], rows) : problem({ message: "Its first rows have no words." })];
  };
  function showPreview() {
    const asVectors = h("p.quiet", "As a nearword archive, or as words with their vectors. The format is recognised from the content.");
    const asDocuments = h("p.quiet", "Each row or line is a document. All its columns are kept as fields.");
    fill(preview, isSearch() ? asDocuments : takes("text_column") || takes("session_column") ? later(readRows, "Reading…", refusal) : asVectors);
  }
  const showSettings = () => {
    const offered = (labels) => Object.entries(labels).filter(([key]) => takes(key));
    fill(
      settings,
      offered(NUMBERS).map(([key, label]) => field(label, h("input", { name: key, type: "number", min: 1, placeholder: "automatic" }))),
      offered(SWITCHES).map(([key, label]) => h("label.check", h("input", { name: key, type: "checkbox" }), label)),
    );
  };
  const refresh = () => (showColumns(), showSettings(), showPreview());
  type.addEventListener("change", refresh);
  refresh();

  const start = h("button.primary", "Start");
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    const spec = { type: type.value, model: name.value, dataset: dataset.id, ...chosen(columns), ...chosen(settings) };
    await post("jobs", spec).then(
      ({ id }) => go("job", { id }),
      (error) => fill(outlet, problem(error)),
    );
    start.disabled = false;
  };
  const choices = h(".fields", field("Make", type), field("Name", name), start);
  return [
    h("form.card", { onsubmit }, choices, h("details", h("summary", "Settings (none are needed)"), settings), outlet),
    card("How it will be read", columns, preview),
  ];
}
