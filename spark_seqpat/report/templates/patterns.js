// The list of patterns. A page that lacks some of them shows only the rows before which none is missing.
const spelt = (pattern, names) => pattern.steps.map((step) => step.map((item) => names[item]).join(" + ")).join(" → ");
const textOf = (pattern) => (pattern.text ??= spelt(pattern, data.names));
const collator = new Intl.Collator();
// Kinds and orders go by a pattern's shape: its number of steps and of items, and whether it repeats one.
const KINDS = {
  all: () => true,
  several: ({ length }) => length > 1,
  varied: ({ length, repeats }) => length > 1 && !repeats,
  single: ({ length }) => length === 1,
};
// An order puts patterns in tiers, the highest first. Within a tier the commonest come first.
const TIERS = { standard: ({ length }) => Number(length > 1), freq: () => 0, length: ({ length }) => length, name: () => 0 };
const shapes = data.shapes.map(([length, size, repeats]) => ({ length, size, repeats, missing: new Map() }));
for (const [item, shape, freq] of numbersOf(data.missing)) shapes[shape].missing.set(item, freq);
const UNNAMED = -1;

// Returns how many customers a pattern of this shape could have that fits the search, and that the page lacks.
function commonestMissing(shape, wanted) {
  // Terms that have no product in common need an item each.
  const apart = (terms) => terms.filter((a, place) => terms.slice(0, place).every((b) => ![...a.products].some((item) => b.products.has(item))));
  const leastSize = wanted.reduce((size, terms) => size + apart(terms).length - 1, shape.length);
  if (shape.length < wanted.length || shape.size < leastSize) return 0;
  const commonest = (items) => items.reduce((most, item) => Math.max(most, shape.missing.get(item) ?? 0), 0);
  const ofTerms = wanted.flat().map((term) => commonest([...term.products, ...(term.isExact && term.products.size ? [] : [UNNAMED])]));
  return Math.min(commonest([...shape.missing.keys()]), ...ofTerms);
}

function showPatterns(view) {
  const [wanted, isOfKind, tierOf] = [parseSearch(view.search), KINDS[view.kind], TIERS[view.sort]];
  const found = patterns.filter((pattern) => isOfKind(pattern) && hasSteps(pattern.steps, wanted));
  // The list must end at the first place where a missing pattern could stand.
  const gaps = shapes.filter(isOfKind).map((shape) => ({ tier: tierOf(shape), freq: commonestMissing(shape, wanted) }));
  const [end] = gaps.filter((gap) => gap.freq).sort((a, b) => b.tier - a.tier || b.freq - a.freq);
  const least = end && end.freq + (view.sort === "name");
  const rows = found.filter((pattern) => !end || tierOf(pattern) > end.tier || (tierOf(pattern) === end.tier && pattern.freq >= least));
  rows.sort(view.sort === "name" ? (a, b) => collator.compare(textOf(a), textOf(b)) : (a, b) => tierOf(b) - tierOf(a) || byCustomers(a, b));

  const hasTiers = found.some((pattern) => end && tierOf(pattern) < end.tier);
  const ending = !end
    ? ""
    : (view.sort === "name" ? `Only patterns with more than ${counted(end.freq, "customer")} are sorted by name. ` : `The list ends after ${counted(rows.length, "row")}. `) +
      `This page may lack matches with ${counted(end.freq, "customer")} or fewer. ` +
      (hasTiers ? "To see the matches that have fewer steps, sort by most customers. " : "") +
      "The result’s patterns folder has them all.";
  byId("patterns-matched").replaceChildren(...matchedProducts("search", wanted), ...biggestSteps(wanted));
  showList("patterns", view, rows, {
    first: 10,
    draw: (pattern) => row(pattern.steps, "", ...supportOf(pattern.freq)),
    table: () => [["pattern", "customers", "support", "codes"], ...rows.map((p) => [textOf(p), p.freq, p.freq / data.customers, spelt(p, data.ids)])],
    ending,
  });
}

// A product's biggest steps are often part of longer patterns, and then not listed. So a search for one shows them.
function biggestSteps(wanted) {
  const item = wanted.flat().length === 1 ? [...wanted[0][0].products].find((found) => hasLinks.has(found)) : undefined;
  if (item === undefined) return [];
  const steps = SIDES.flatMap((side) => neighboursOf(item, side, "customers").rows.slice(0, 2));
  const title = element("h3", "", `The biggest steps to and from ${data.names[item]} `, button("chip", "Draw them all", () => openProduct(item, "customers")));
  return [element("div", "pointer", title, element("ol", "", ...steps.map((link) => row(stepsOf(link), "", ...supportOf(link.freq)))))];
}
