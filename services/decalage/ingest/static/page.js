// What every page needs: its query, its links, and elements whose text is only ever text.

import { address, request } from "./decalage.js";

export const query = new URLSearchParams(location.search);
export const token = query.get("token");
export const $ = (id) => document.getElementById(id);

/** The room or else the session that the page's address names; null if it names neither. */
export function place() {
  const kind = ["room", "session"].find((name) => query.get(name));
  return kind ? { [kind]: query.get(kind) } : null;
}

export const link = (path, given) => address(path, { ...given, token }).href;
export const call = (method, path, options) => request(method, path, { ...options, token });

/** Put settings in the address, so that they outlive a reload. */
export function remember(settings) {
  for (const [name, value] of Object.entries(settings)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(null, "", `?${query}`);
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Replace what is in `parent`, unless it is the same: that would lose a selection or the focus. */
export function fill(parent, ...children) {
  const next = element("div", {}, ...children).childNodes;
  const same = (node, i) => node.isEqualNode(parent.childNodes[i]);
  if (next.length !== parent.childNodes.length || ![...next].every(same)) {
    parent.replaceChildren(...next);
  }
}

export function showName(name) {
  $("name").textContent = name;
  document.title = `${name} · Decalage`;
}

export function showState(state) {
  $("state").dataset.state = state;
  fill($("state"), state);
}

export const showProblem = (error) => fill($("problem"), error?.message);

/** `de` for `de-AT`. */
export const primary = (tag) => tag?.split(/[-_]/)[0].toLowerCase();

/** A language's name as its own speakers write it, or in `reader`'s language. */
export function languageName(tag, reader = tag) {
  const options = { type: "language", languageDisplay: "standard", style: "short" };
  try {
    const name = new Intl.DisplayNames([reader, "en"], options).of(tag);
    return name[0].toLocaleUpperCase(reader) + name.slice(1);
  } catch {
    return tag; // it is no language tag, as the server will say
  }
}

/** By language if the browser knows it, because a Hebrew sentence may start with a Latin name. */
export function direction(tag) {
  const locale = new Intl.Locale(tag);
  return (locale.getTextInfo?.() ?? locale.textInfo)?.direction ?? "auto";
}
