// The speaker's settings: languages, steadiness and glossary.

import { readGlossary } from "./glossary.js";
import {
  $,
  call,
  element,
  fill,
  languageName,
  primary,
  query,
  remember,
  showProblem,
} from "./page.js";

// The browser's recogniser wants a region too. The server's own sources are added to these.
const SPOKEN = `en-US en-GB en-AU en-IN ar-SA cs-CZ da-DK de-DE el-GR es-ES es-MX fi-FI fr-CA fr-FR
  he-IL hi-IN hu-HU id-ID it-IT ja-JP ko-KR nl-NL pl-PL pt-BR pt-PT ro-RO ru-RU sv-SE tr-TR uk-UA
  vi-VN zh-CN zh-TW`.split(/\s+/);

const form = $("settings");
export const fields = form.elements;
const { pairs } = await call("GET", "v1/languages").catch((error) => {
  showProblem(error);
  return { pairs: [] };
});

const option = (value) => element("option", { value }, languageName(value, "en"));
export const targets = () => new FormData(form).getAll("target");

function offerTargets(chosen) {
  const offered = pairs.filter(({ source }) => source === primary(fields.source.value));
  const boxes = offered.map(({ target }, i) => {
    const checked = chosen ? chosen.includes(target) : i === 0;
    const box = element("input", { type: "checkbox", name: "target", value: target, checked });
    return element("label", { className: "check" }, box, languageName(target, "en"));
  });
  const none = element("span", { className: "hint" }, "None: this language is only punctuated.");
  $("targets").replaceChildren(...(boxes.length ? boxes : [none]));
}

/** Take the languages of a talk under way, unless others were chosen: a spare laptop drops none. */
export function adopt({ source, languages }) {
  if (query.has("target")) return;
  if (primary(fields.source.value) !== source) {
    const known = [...fields.source.options].find(({ value }) => primary(value) === source);
    fields.source.value = (known ?? fields.source.appendChild(option(source))).value;
  }
  offerTargets(languages);
}

/** The settings as `configure` takes them. Throws if the glossary is unclear. */
export function readSettings() {
  const offered = pairs.map((pair) => pair.target);
  const glossary = readGlossary(fields.glossary.value, targets(), offered);
  const steadiness = query.has("steadiness") ? Number(fields.steadiness.value) : undefined;
  return { targets: targets(), steadiness, glossary };
}

const source = query.get("source")?.replace("_", "-") || SPOKEN[0];
const lacks = (tag) => !SPOKEN.some((known) => primary(known) === tag);
const tags = new Set([...SPOKEN, ...pairs.map((pair) => pair.source).filter(lacks), source]);
fill(fields.source, ...[...tags].map(option).sort((a, b) => a.text.localeCompare(b.text)));
fields.source.value = source;
fields.steadiness.value = query.get("steadiness") ?? fields.steadiness.value;
fields.glossary.value = sessionStorage.getItem("glossary");
const named = query.getAll("target").flatMap((list) => list.split(",").map(primary));
offerTargets(named.length ? named : null);

fields.source.addEventListener("change", () => offerTargets(null));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", (event) => {
  if (event.target === fields.room) return;
  const { source, steadiness, glossary } = fields;
  const target = targets().join(",") || "none";
  remember({ source: source.value, target, steadiness: steadiness.value });
  sessionStorage.setItem("glossary", glossary.value);
});
