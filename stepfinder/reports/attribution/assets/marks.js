// Marking search matches and findings' quotes in a text.

const MATCHES_IN_A_TEXT = 300;

/** Matches the query literally, in any letter case. Null for a blank query. */
function searchPattern(query) {
  return query.trim() ? new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i") : null;
}

/** The text as strings and <mark> elements. `quotes` are [from, to) ranges, which may overlap. */
function marked(text, pattern, quotes = []) {
  const matches = [];
  for (const match of pattern ? text.matchAll(new RegExp(pattern, "gi")) : []) {
    if (matches.push([match.index, match.index + match[0].length]) === MATCHES_IN_A_TEXT) break;
  }
  const edges = [0, text.length, ...matches.flat(), ...quotes.flat()].map((at) => clamp(at, 0, text.length));
  const cuts = [...new Set(edges)].sort((a, b) => a - b);
  const holds = (ranges, at) => ranges.some(([from, to]) => from <= at && at < to);
  return cuts.slice(0, -1).map((at, place) => {
    const piece = text.slice(at, cuts[place + 1]);
    if (holds(matches, at)) return el("mark.match", {}, piece);
    return holds(quotes, at) ? el("mark.quote", {}, piece) : piece;
  });
}

/** One line from a little before the first match. */
function aroundMatch(text, pattern) {
  const found = pattern ? text.search(pattern) : -1;
  const start = found >= 40 ? found - 20 : 0;
  return [start > 0 && "…", marked(text.slice(start, start + 240), pattern)];
}
