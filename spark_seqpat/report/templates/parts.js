// The data, and the small parts that every section is made of.
// Item names are users' text. They reach the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const linesOf = (text) => (text ? text.split(";").map((line) => line.split(" ")) : []);
const numbersOf = (text) => linesOf(text).map((line) => line.map(Number));
const patterns = linesOf(data.patterns).map(([freq, ...written]) => {
  const steps = written.map((step) => step.split(",").map(Number));
  return { freq: Number(freq), steps, length: steps.length, repeats: new Set(steps.flat()).size < steps.flat().length };
});
// The first links are the findings, in the order in which they are listed.
const links = numbersOf(data.links).map((line, place) => {
  const [first, then, freq, newBuyers, expected, surprise, ...waits] = line;
  const [direction, theme, both, inOrder, byChance, firstWait] = data.findings[place] ?? [];
  const finding = { direction, theme, both, inOrder, byChance, firstWait };
  return { first, then, freq, newBuyers, expected, surprise, waits: waits.map((w) => data.waits[w]), ...finding };
});
// A pair of products is labelled in one direction only. If x leads to y, a finding from y to x is shown as "the other
// order leads".
const leading = new Set(links.filter((link) => link.direction === "leads to").map((link) => `${link.first} ${link.then}`));
const labelOf = (link) => (link.direction && leading.has(`${link.then} ${link.first}`) ? "the other order leads" : link.direction);
const hasLinks = new Set(links.flatMap((link) => [link.first, link.then]));

const byId = (id) => document.getElementById(id);
// Figures arrive rounded, so that they are the same here as in the terminal.
const number = (n) => n.toLocaleString("en-US", { maximumFractionDigits: 12 });
const percent = (share) => (share >= 0.01 ? (100 * share).toFixed(1) : (100 * share).toPrecision(2)) + "%";
const byCustomers = (a, b) => b.freq - a.freq;
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const stepWait = ({ waits }) =>
  `typical wait ${waits[1]}` + (waits[0] === waits[2] ? "" : `; half of them waited between ${waits[0]} and ${waits[2]}`);
const firstWait = (finding) => `typically ${finding.firstWait} between first purchases`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(className, text, onclick) {
  return Object.assign(element("button", className, text), { type: "button", onclick });
}

// Opens a product's diagram, or searches the patterns for it if it has no links.
function openProduct(item, rank) {
  if (hasLinks.has(item)) changeView({ find: "", product: data.ids[item], ...(rank && { rank }) }, "product");
  else changeView({ search: `"${data.ids[item]}"` }, "search");
  reveal(...(hasLinks.has(item) ? ["flow", byId("chosen")] : ["patterns", byId("search")]));
}

const product = (item) => Object.assign(button("product", data.names[item], () => openProduct(item)), { title: data.ids[item] });

function download(name, rows) {
  // An apostrophe keeps a spreadsheet from running a name as a formula.
  const cell = (value) => (typeof value === "string" ? `"${value.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"` : value);
  const text = "\ufeff" + rows.map((row) => row.map(cell).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: `${name}.csv` }).click();
}

function linkTable(rows) {
  const heading = ["first", "then", "customers", "finding", "new_buyers", "expected", "surprise", "median_wait"];
  heading.push("both", "in_order", "in_order_expected", "first_wait", "theme", "first_code", "then_code");
  const figures = (link) => (link.expected || link.surprise ? [link.newBuyers, link.expected, link.surprise] : [null, null, null]);
  const cells = (link) => [
    ...[data.names[link.first], data.names[link.then], link.freq, labelOf(link), ...figures(link), link.waits[1]],
    ...[link.both, link.inOrder, link.byChance, link.firstWait, link.theme, data.ids[link.first], data.ids[link.then]],
  ];
  return [heading, ...rows.map(cells)];
}
