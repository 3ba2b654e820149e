// The diagram of what is bought before and after one product.
const NEIGHBOURS = 7;
const SIDES = ["before", "after"];
// By product and side: its links in all, and how many the page has without a hole, with findings first and by customers.
const linkEnds = numbersOf(data.ends);

// Returns the first rows of what comes on one side of a product, and how many there are in all.
function neighboursOf(item, side, rank) {
  // The surprise of a link that is no finding may be luck, so those go by their customers.
  const strength = (link) => (link.direction && rank === "surprise" ? link.surprise : 0);
  const [all, ...known] = linkEnds[item].slice(3 * SIDES.indexOf(side));
  const own = links.filter((link) => link.first !== link.then && (side === "before" ? link.then : link.first) === item);
  own.sort((a, b) => strength(b) - strength(a) || byCustomers(a, b));
  return { all, rows: own.slice(0, known[rank === "surprise" ? 0 : 1]) };
}

function showFlow(view) {
  const found = productsNamed(view.find).filter((item) => hasLinks.has(item));
  const first = view.find ? found[0] : (findings[0] ?? links.reduce((a, b) => (b.freq > a.freq ? b : a))).first;
  const item = view.product ? found.find((other) => data.ids[other] === view.product) : first;
  const options = found.map((other) => new Option(data.names[other], data.ids[other], false, other === item));
  byId("product").replaceChildren(...(item === undefined ? [new Option("", "")] : []), ...options);
  byId("product").disabled = !found.length;
  byId("drawn").hidden = item === undefined;
  const asked = view.product ? `has the code “${view.product}”` : `matches “${view.find}”`;
  byId("no-product").textContent = item === undefined ? `No product with a step before or after it on this page ${asked}.` : "";
  if (item !== undefined) drawFlow(item, view.rank, Number(view.flowRows) || NEIGHBOURS);
}

function drawFlow(item, rank, most) {
  const sides = SIDES.map((side) => ({ side, ...neighboursOf(item, side, rank) }));
  const again = links.find((link) => link.first === item && link.then === item);
  const own = [...sides.flatMap(({ rows }) => rows), ...(again ? [again] : [])];
  const buyers = data.buyers[item];
  const widest = own.reduce((freq, link) => Math.max(freq, link.freq), 1);
  const rows = Math.max(1, ...sides.map((side) => Math.min(side.rows.length, most)));

  function neighbour(link) {
    const said = link.direction ? `${labelOf(link)} · ` : "";
    const wait = link.direction ? firstWait(link) : `typical wait ${link.waits[1]}`;
    const started = link.direction ? `${said}${number(link.newBuyers)} started, ${number(link.surprise)}× as many as expected` : "";
    return element(
      "li",
      link.direction && "finding",
      product(link.first === item ? link.then : link.first),
      element("small", "", `${counted(link.freq, "customer")}, ${percent(link.freq / buyers)} · ${wait}`),
      element("small", "", started),
    );
  }

  byId("chosen").replaceChildren(element("strong", "", data.names[item]), element("small", "", counted(buyers, "buyer")));
  byId("diagram").style.setProperty("--rows", rows);
  for (const { side, all, rows: known } of sides) {
    const shown = known.slice(0, most);
    const part = shown.length < all ? `: ${shown.length} of ${number(all)}` : "";
    const ends = shown.length < all && shown.length === known.length ? ". The rest are not on this page" : "";
    byId(`${side}-title`).textContent = `Bought ${side}${part}${ends}`;
    byId(side).replaceChildren(...(all ? shown.map(neighbour) : [element("li", "note", "Nothing is common enough to show.")]));
    drawRibbons(side, shown.map((link) => (0.3 * link.freq) / widest / rows), rows);
  }
  const [repurchases, known] = data.overall[1];
  const absent = known < repurchases ? "not on this page." : "too rare to show.";
  const repurchase = again ? `${number(again.freq)} customers, ${percent(again.freq / buyers)} · ${stepWait(again)}` : absent;
  byId("again").replaceChildren(element("strong", "", "Bought again: "), repurchase);
  byId("flow-more").hidden = sides.every((side) => side.rows.length <= most);
  byId("flow-more").onclick = () => showMore("flow", most + 2 * NEIGHBOURS);
  byId("flow-csv").onclick = () => download("before-and-after", linkTable(own));
}

// Draws the ribbons that join one side's neighbours to the product. They fill a column of their own, as an SVG unit
// square that stretches with the column, so they also line up in print.
function drawRibbons(side, widths, rows) {
  const svg = byId(`${side}-ribbons`);
  const [from, to] = side === "before" ? [0, 1] : [1, 0];
  let inner = (1 - widths.reduce((sum, width) => sum + width, 0)) / 2;
  svg.replaceChildren();
  widths.forEach((width, place) => {
    const outer = (place + 0.5) / rows - width / 2;
    const path = document.createElementNS(svg.namespaceURI, "path");
    const back = `C.5,${inner + width} .5,${outer + width} ${from},${outer + width}`;
    path.setAttribute("d", `M${from},${outer} C.5,${outer} .5,${inner} ${to},${inner} v${width} ${back} Z`);
    svg.append(path);
    inner += width;
  });
}
