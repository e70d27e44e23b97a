// Building elements. Strings only ever become text nodes, so users' words are never markup.

export function h(selector, properties = {}, ...children) {
  if (properties?.constructor !== Object) return h(selector, {}, properties, ...children);
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const withoutBlanks = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value !== ""));

/** The address of a view. All of a view's state is in it, so that it can be linked to. */
export function address(view, fields = {}) {
  const query = new URLSearchParams(withoutBlanks(fields)).toString();
  return `#/${view}${query && "?"}${query}`;
}

export function go(view, fields) {
  const target = address(view, fields);
  if (location.hash === target) dispatchEvent(new Event("hashchange"));
  else location.hash = target;
}

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
