// Calls to the public API. A 401 asks for the key, and the call is then made again.
import { withoutBlanks } from "./dom.js";

let asking = null;
const savedKey = () => sessionStorage.getItem("nearword-key");

function askForKey() {
  const dialog = document.querySelector("dialog");
  asking ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    dialog.querySelector(".refused").hidden = !savedKey();
    dialog.onclose = () => {
      const key = input.validity.valid && input.value.trim();
      if (key) sessionStorage.setItem("nearword-key", key);
      [input.value, asking] = ["", null];
      resolve(Boolean(key));
    };
    dialog.showModal();
  });
  return asking;
}

// XMLHttpRequest, since fetch cannot tell how far an upload has got.
function send(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    if (savedKey()) request.setRequestHeader("Authorization", `Bearer ${savedKey()}`);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("The server cannot be reached. Check that it is running."));
    request.send(body);
  });
}

async function call(method, path, query, body, onProgress) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(withoutBlanks(query))) {
    for (const value of [values].flat()) search.append(name, value);
  }
  const { status, response } = await send(method, `/v1/${path}?${search}`, body, onProgress);
  if (status === 401 && (await askForKey())) return call(method, path, query, body, onProgress);
  if (status >= 400) throw failure(response?.error ?? { message: `The server answered ${status}.` });
  return response;
}

export const failure = (error) => Object.assign(new Error(), error);
export const get = (path, query = {}) => call("GET", path, query);
export const post = (path, body = {}) => call("POST", path, {}, JSON.stringify(withoutBlanks(body)));
export const remove = (path) => call("DELETE", path, {});
export const upload = (file, query, onProgress) => call("POST", "datasets", { name: file.name, ...query }, file, onProgress);
export const pathOf = (kind, id, route) => [kind, encodeURIComponent(id), route].filter(Boolean).join("/");

export async function everything(path, query = {}) {
  const items = [];
  for (let cursor = ""; cursor != null; ) {
    const page = await get(path, { ...query, cursor });
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

/** The JSON schema of each kind of job, by its type, in the order in which the server has them. */
export async function jobSpecs() {
  const { response } = await send("GET", "/openapi.json");
  const members = (schema) => {
    if (schema.$ref) return [response.components.schemas[schema.$ref.split("/").pop()]];
    return (schema.oneOf ?? schema.anyOf).flatMap(members);
  };
  const specs = members(response.paths["/v1/jobs"].post.requestBody.content["application/json"].schema);
  return Object.fromEntries(specs.map((spec) => [spec.properties.type.const, spec]));
}
