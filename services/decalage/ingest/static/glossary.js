// Reads a glossary as it is typed: `term`, or `term = de: Begriff; fr: terme`, one a line.

const TRANSLATION = /^([a-z]{2,3}(?:-[a-z0-9]+)*)\s*[:：]\s*(\S.*)$/i;

/** With only one target, a translation need not name it. Throws at a line that is unclear. */
export function readGlossary(text, targets) {
  return text.split("\n").flatMap((line, i) => {
    if (!line.trim()) return [];
    // A tab is what comes between two columns pasted from a spreadsheet.
    const [, source, rest] = line.match(/^([^=\t]*)[=\t\s]*(.*)$/s);
    const fault = (cause) => new Error(`Glossary, line ${i + 1}: ${cause}.`);
    if (!/[\p{L}\p{N}]/u.test(source)) throw fault("a term needs a word");
    const term = { source: source.trim() };
    for (const part of rest
      .split(/[;\t]/)
      .map((each) => each.trim())
      .filter(Boolean)) {
      const [, tag, translation] = part.match(TRANSLATION) ?? [
        0,
        targets.length === 1 && targets[0],
        part,
      ];
      if (!tag || tag.toLowerCase() in term)
        throw fault(`name each language once, as in “de: ${translation}”`);
      term[tag.toLowerCase()] = translation;
    }
    return [term];
  });
}
