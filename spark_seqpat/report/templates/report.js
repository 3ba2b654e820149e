"use strict";
// Item names are users' text. They reach the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en-US");
const percent = (share) => (share >= 0.01 ? (100 * share).toFixed(1) : (100 * share).toPrecision(2)) + "%";
const searchable = data.names.map((name, item) => `${name} ${data.ids[item]}`.toLowerCase());
const wordsOf = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function setUpPatterns() {
  const PAGE = 15;
  const patterns = data.patterns.map(([freq, steps]) => ({ freq, steps, items: steps.flat() }));
  const highest = patterns.reduce((most, pattern) => Math.max(most, pattern.freq), 1);
  const nameOf = (pattern) => (pattern.name ??= pattern.items.map((item) => data.names[item]).join(" "));
  const collator = new Intl.Collator();
  const kinds = {
    all: () => true,
    several: (p) => p.steps.length > 1,
    varied: (p) => p.steps.length > 1 && new Set(p.items).size === p.items.length,
    single: (p) => p.steps.length === 1,
  };
  const orders = {
    standard: () => 0,
    freq: (a, b) => b.freq - a.freq,
    length: (a, b) => b.steps.length - a.steps.length || b.freq - a.freq,
    name: (a, b) => collator.compare(nameOf(a), nameOf(b)),
  };
  let matching = [];

  function row(pattern) {
    const steps = pattern.steps.map((items, place) => {
      const names = items.map((item) => Object.assign(element("span", "", data.names[item]), { title: data.ids[item] }));
      const arrow = element("span", "arrow", "→");
      arrow.setAttribute("role", "img");
      arrow.setAttribute("aria-label", "then");
      return element("span", "step", ...(place ? [arrow] : []), element("span", "basket", ...names));
    });
    const bar = element("div", "bar");
    bar.style.width = `${(100 * pattern.freq) / highest}%`;
    const share = element("strong", "", percent(pattern.freq / data.customers));
    const support = element("div", "support", share, ` · ${number(pattern.freq)} customers`, bar);
    return element("li", "", element("div", "steps", ...steps), support);
  }

  function showMore(count) {
    const list = byId("list");
    list.append(...matching.slice(list.children.length, list.children.length + count).map(row));
    byId("more").hidden = list.children.length === matching.length;
    byId("count").textContent = matching.length
      ? `Showing ${number(list.children.length)} of ${number(matching.length)}`
      : "No pattern matches.";
  }

  function refresh() {
    const hits = wordsOf(byId("search")).map((word) => searchable.map((text) => text.includes(word)));
    matching = patterns
      .filter(kinds[byId("kind").value])
      .filter((pattern) => hits.every((hit) => pattern.items.some((item) => hit[item])))
      .sort(orders[byId("sort").value]);
    byId("list").replaceChildren();
    showMore(PAGE);
  }

  for (const id of ["search", "kind", "sort"]) byId(id).addEventListener("input", refresh);
  byId("more").addEventListener("click", () => showMore(4 * PAGE));
  refresh();
}

function setUpFlow() {
  const flows = new Map(data.flows.map((flow) => [flow.item, flow]));
  let shown;

  function neighbour([item, freq, quarter, median, threeQuarters]) {
    const figures = `${percent(freq / shown.buyers)} of buyers · typical wait ${median}`;
    const button = element("button", "", data.names[item], element("small", "", figures));
    button.title = `${number(freq)} customers; half of them waited between ${quarter} and ${threeQuarters}`;
    button.disabled = !flows.has(item);
    button.addEventListener("click", () => {
      byId("find").value = "";
      listProducts(item);
      byId("chosen").focus();
    });
    return element("li", "", button);
  }

  function drawRibbons() {
    const svg = byId("ribbons");
    const frame = byId("diagram").getBoundingClientRect();
    const middle = byId("chosen").getBoundingClientRect();
    const links = [...shown.before, ...shown.after];
    const scale = 17 / Math.max(...links.map((link) => link[1]));
    svg.replaceChildren();
    for (const side of ["before", "after"]) {
      const total = shown[side].reduce((sum, link) => sum + link[1] * scale, 0);
      let inner = middle.top - frame.top + (middle.height - total) / 2;
      shown[side].forEach((link, place) => {
        const box = byId(side).children[place].firstChild.getBoundingClientRect();
        const width = link[1] * scale;
        const outer = box.top - frame.top + (box.height - width) / 2;
        const [from, to] = (side === "before" ? [box.right, middle.left] : [box.left, middle.right]).map((x) => x - frame.left);
        const bend = (from + to) / 2;
        const path = document.createElementNS(svg.namespaceURI, "path");
        path.setAttribute("class", side);
        path.setAttribute("d", `M${from},${outer} C${bend},${outer} ${bend},${inner} ${to},${inner} v${width}` +
          ` C${bend},${inner + width} ${bend},${outer + width} ${from},${outer + width} Z`);
        svg.append(path);
        inner += width;
      });
    }
  }

  function show() {
    shown = flows.get(Number(byId("product").value));
    byId("chosen").replaceChildren(element("strong", "", data.names[shown.item]), element("small", "", `${number(shown.buyers)} buyers`));
    for (const side of ["before", "after"]) {
      const rows = shown[side].map(neighbour);
      byId(side).replaceChildren(...(rows.length ? rows : [element("li", "note", "Nothing is common enough to show.")]));
    }
    const [again] = shown.again;
    byId("again").replaceChildren(element("strong", "", "Repurchase: "), again
      ? `${percent(again[1] / shown.buyers)} of buyers bought it again. The typical wait is ${again[3]}, and half waited between ${again[2]} and ${again[4]}.`
      : "no rule in this result has it bought again.");
    drawRibbons();
  }

  function listProducts(selected) {
    const words = wordsOf(byId("find"));
    const found = data.flows.filter((flow) => words.every((word) => searchable[flow.item].includes(word)));
    const options = found.map((flow) => new Option(data.names[flow.item], flow.item, false, flow.item === selected));
    byId("product").replaceChildren(...(found.length ? options : [new Option("No product matches")]));
    byId("product").disabled = !found.length;
    if (found.length) show();
  }

  byId("find").addEventListener("input", () => listProducts());
  byId("product").addEventListener("change", show);
  window.addEventListener("resize", drawRibbons);
  listProducts();
}

setUpPatterns();
if (data.flows.length) setUpFlow();
