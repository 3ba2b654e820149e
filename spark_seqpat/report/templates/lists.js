// What the lists of the page have in common, and the list of the commonest steps.

// Draws the first rows of a list. `ending` says what lies beyond the last of them, if the page lacks anything.
function showList(name, view, rows, { first, draw, table, ending = "", noun = "" }) {
  const count = Math.min(rows.length, Number(view[`${name}Rows`]) || first);
  byId(`${name}-list`).replaceChildren(...rows.slice(0, count).map(draw));
  byId(`${name}-more`).hidden = count === rows.length;
  byId(`${name}-more`).onclick = () => showMore(name, count + 4 * first);
  byId(`${name}-csv`).hidden = !rows.length;
  byId(`${name}-csv`).onclick = () => download(name, table(rows));
  const showing = `Showing ${number(count)} of ${ending ? "the first " : ""}${number(rows.length)}${noun}`;
  byId(`${name}-count`).textContent = rows.length ? showing : ending ? "" : "Nothing matches.";
  byId(`${name}-end`).textContent = ending;
}

function row(steps, word, ...figures) {
  const drawn = steps.map((items, place) => {
    const arrow = element("span", "arrow", word || "→");
    if (!word) Object.assign(arrow, { role: "img", ariaLabel: "then" });
    return element("span", "step", ...(place ? [arrow] : []), element("span", "basket", ...items.map(product)));
  });
  return element("li", "row", element("div", "steps", ...drawn), element("div", "figures", ...figures));
}

const supportOf = (freq) => [element("strong", "", percent(freq / data.customers)), ` · ${counted(freq, "customer")}`];
const stepsOf = (link) => [[link.first], [link.then]];

function showSteps(view) {
  const again = view.repeats === "again";
  const [all, known] = data.overall[Number(again)];
  const rows = links.filter((link) => (link.first === link.then) === again).sort(byCustomers).slice(0, known);
  showList("steps", view, rows, {
    first: 5,
    draw: (link) => row(stepsOf(link), "", ...supportOf(link.freq), element("small", "", stepWait(link))),
    table: linkTable,
    ending: known < all ? `The list ends after ${number(known)} of the ${number(all)}. The result’s links folder has them all.` : "",
  });
}
