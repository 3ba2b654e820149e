// The findings: by theme or sorted, each with a small picture of its evidence.
const SHOWN_OF_A_THEME = 2;
const pairsListed = new Set();
// A pair of products is listed once, in the direction that the result has first.
const findings = links
  .filter((link) => link.direction && link.newBuyers > data.findingsAbove)
  .filter(({ first, then }) => !pairsListed.has(`${then} ${first}`) && pairsListed.add(`${first} ${then}`));
const FINDING_ORDERS = { theme: () => 0, surprise: (a, b) => b.surprise - a.surprise, started: (a, b) => b.newBuyers - a.newBuyers };

function byTheme(rows) {
  const themes = new Map();
  for (const link of rows) (themes.get(link.theme) ?? themes.set(link.theme, []).get(link.theme)).push(link);
  return themes;
}

// A theme is named after the products that most of its findings have.
const themeNames = new Map(
  [...byTheme(findings)].map(([theme, rows]) => {
    const uses = new Map();
    for (const item of rows.flatMap((link) => [link.first, link.then])) uses.set(item, (uses.get(item) ?? 0) + 1);
    const commonest = [...uses].sort((a, b) => b[1] - a[1]).slice(0, 2).map(([item]) => data.names[item]);
    return [String(theme), commonest.join(", ") + (uses.size > 2 ? ` and ${number(uses.size - 2)} more` : "")];
  }),
);
byId("theme")?.append(...[...themeNames].map(([theme, name]) => new Option(name, theme)));

// Returns a bar that is filled up to `share`, with a mark where chance would have put it.
function bar(share, byChance, label) {
  const [fill, mark] = [element("span", "fill"), element("span", "mark")];
  fill.style.width = `${100 * share}%`;
  mark.style.left = `${100 * byChance}%`;
  return Object.assign(element("span", "bar", fill, mark), { role: "img", ariaLabel: label });
}

function drawFinding(link) {
  const started = `${number(link.newBuyers)} started, against ${number(link.expected)} expected`;
  const order = `Of ${number(link.both)} who started both on different visits, ${number(link.inOrder)} had this order, against ${number(link.byChance)} by chance`;
  const orderBar = bar(link.inOrder / link.both, link.byChance / link.both, order);
  orderBar.classList.toggle("unproven", link.direction !== "leads to");
  return row(
    stepsOf(link),
    link.direction,
    element("div", "evidence", bar(1, link.expected / link.newBuyers, started), element("span", "", element("strong", "", `${number(link.surprise)}×`), ` · ${started}`)),
    element("div", "evidence", orderBar, element("small", "", order + (link.direction === "leads to" ? `; ${firstWait(link)}.` : ": no order shown."))),
  );
}

function drawTheme([theme, rows]) {
  const all = rows.length > SHOWN_OF_A_THEME ? [button("chip", `Show all ${number(rows.length)}`, () => changeView({ theme }, "theme"))] : [];
  const heading = element("h3", "", `Theme: ${themeNames.get(String(theme))} `, ...all);
  return element("li", "theme", heading, element("ol", "", ...rows.slice(0, SHOWN_OF_A_THEME).map(drawFinding)));
}

function showFindings(view) {
  const wanted = parseSearch(view.about);
  byId("findings-matched").replaceChildren(...matchedProducts("about", wanted));
  if (wanted.length > 1) byId("findings-matched").append(element("p", "note", "A pair is listed once, so its order may be the reverse of what you typed."));
  // A pair is listed in one direction only, so a search finds it in either, and "a + b" does too.
  const fits = (link) => [stepsOf(link), stepsOf(link).reverse(), [stepsOf(link).flat()]].some((steps) => hasSteps(steps, wanted));
  const rows = findings.filter((link) => (!view.theme || String(link.theme) === view.theme) && fits(link));
  const ending = data.findingsAbove
    ? `Only the findings with more than ${counted(data.findingsAbove, "new buyer")} are listed here. The result’s links folder has them all.`
    : "";
  const options = { first: 8, draw: drawFinding, table: () => linkTable(rows), ending };
  if (view.order === "theme" && !view.theme) showList("findings", view, [...byTheme(rows)], { ...options, first: 4, draw: drawTheme, noun: byTheme(rows).size === 1 ? " theme" : " themes" });
  else showList("findings", view, rows.sort(FINDING_ORDERS[view.order]), options);
}
