// Reads a glossary as it is typed (`term`, or `term = de: Begriff; fr: terme`, one a line), or as
// it is pasted from a spreadsheet, with tabs between its columns.

import { primary } from "./page.js";

const HEADER = /^source *([\t,;])/i;
const TAGGED = /^([a-z]{2,3}(?:-[a-z0-9]+)*)\s*[:：]\s*(\S.*)$/i;

/** With one target, a translation need not name it. Throws at a line that is unclear. */
export function readGlossary(text, targets, offered) {
  const terms = [];
  let columns = targets.length === 1 ? targets : [];
  text.split("\n").forEach((line, i) => {
    if (!line.trim()) return;
    const fault = (cause) => new Error(`Glossary, line ${i + 1}: ${cause}.`);
    const parts = line.includes("\t") ? line.split("\t") : typedParts(line);
    const [source, ...cells] = parts.map((part) => part.trim());
    const header = !terms.length && line.trimStart().match(HEADER);
    if (header && header[1] !== "\t") throw fault("paste a table from a spreadsheet, not as CSV");
    if (header) {
      columns = cells;
      return;
    }
    if (!/[\p{L}\p{N}]/u.test(source)) throw fault("a term needs a word");
    const term = { source };
    cells.forEach((cell, column) => {
      if (!cell) return;
      const [tag, translation] = cell.match(TAGGED)?.slice(1) ?? [columns[column], cell];
      const language = primary(tag);
      if (!tag || language in term) throw fault(`name each language once, as in “de: ${cell}”`);
      if (!offered.includes(language)) throw fault(`the server does not translate into “${tag}”`);
      term[language] = translation;
    });
    terms.push(term);
  });
  return terms;
}

function typedParts(line) {
  const [source, ...rest] = line.split("=");
  return [source, ...rest.join("=").split(";")];
}
