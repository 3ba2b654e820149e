// The state of the page, called the view, is kept in the URL's fragment, so that it can be shared and Back restores it.
// A control changes the URL, and the page is then drawn from the URL.
const SECTIONS = {
  findings: { controls: ["about", "theme", "order"], show: showFindings },
  steps: { controls: ["repeats"], show: showSteps },
  flow: { controls: ["find", "product", "rank"], show: showFlow },
  patterns: { controls: ["search", "kind", "sort"], show: showPatterns },
};
const sections = Object.keys(SECTIONS).filter((name) => byId(SECTIONS[name].controls[0]));
const sectionOf = (control) => sections.find((name) => SECTIONS[name].controls.includes(control));
// Beside its controls, a section keeps how many rows it shows. `at` is the section that was last used.
const keysOf = (name) => [...SECTIONS[name].controls, `${name}Rows`];
const choicesOf = (key) => (key !== "product" && byId(key)?.options ? [...byId(key).options].map((option) => option.value) : null);
let shown = {};
let typingIn = null;

function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  const valueOf = (key, value = given.get(key) ?? "") => (choicesOf(key)?.includes(value) === false ? choicesOf(key)[0] : value);
  const view = Object.fromEntries(["at", ...sections.flatMap(keysOf)].map((key) => [key, valueOf(key)]));
  for (const name of sections) if (!/^[1-9]\d{0,5}$/.test(view[`${name}Rows`])) view[`${name}Rows`] = "";
  return view;
}

function render() {
  const view = currentView();
  for (const name of sections.filter((section) => keysOf(section).some((key) => view[key] !== shown[key]))) {
    const controls = SECTIONS[name].controls.map(byId);
    for (const control of controls) if (control.id !== "product" && control.value !== view[control.id]) control.value = view[control.id];
    SECTIONS[name].show(view);
    // Paper has no controls, so a line says how they were set.
    const setting = (control) => `${control.labels[0].firstChild.textContent.trim()}: ${control.selectedOptions?.[0].text ?? `“${control.value}”`}`;
    byId(`${name}-printed`).textContent = controls.filter((control) => control.value).map(setting).join(" · ");
  }
  shown = view;
}

function writeView(changes, how) {
  const isDefault = ([key, value]) => value === (choicesOf(key)?.[0] ?? "");
  const kept = Object.entries({ ...currentView(), ...changes }).filter((entry) => !isDefault(entry));
  history[how](null, "", `#${new URLSearchParams(kept)}`);
  render();
}

// `control` is the one that changed. Typing in one box makes one step of the browser's history, not one for each letter.
function changeView(changes, control, isTyping = false) {
  const at = sectionOf(control);
  writeView({ ...changes, at, [`${at}Rows`]: "" }, isTyping && control === typingIn ? "replaceState" : "pushState");
  typingIn = isTyping ? control : null;
  // A button that was pressed may have been drawn anew, which would drop the focus.
  if (document.activeElement === document.body) byId(control).focus({ preventScroll: true });
}

function showMore(section, rows) {
  writeView({ at: section, [`${section}Rows`]: String(rows) }, "replaceState");
}

// Scrolls to a section, and moves the keyboard's focus to it or to the given part of it.
function reveal(section, part = byId(`${section}-title`)) {
  byId(section).scrollIntoView();
  const chosen = section === "flow" && !byId("drawn").hidden && byId("chosen");
  if (chosen && chosen.getBoundingClientRect().bottom > innerHeight) chosen.scrollIntoView({ block: "center" });
  part.focus({ preventScroll: true });
}

for (const control of sections.flatMap((name) => SECTIONS[name].controls).map(byId)) {
  const cleared = control.id === "find" ? { product: "" } : {};
  control.addEventListener("input", () => changeView({ ...cleared, [control.id]: control.value }, control.id, !control.options));
}
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = byId(link.hash.slice(1));
    writeView({ at: target.closest("section").id }, "replaceState");
    reveal(target.closest("section").id, target.matches("input") ? target : undefined);
  });
}
// A link that names no section, as those of older reports, opens where its view differs from the first.
function revealLinked() {
  const at = shown.at || (shown.product || shown.find ? "flow" : location.hash.includes("=") ? "patterns" : "");
  if (byId(`${at}-title`)?.matches("h2")) reveal(at);
}
window.addEventListener("popstate", () => {
  typingIn = null;
  render();
  revealLinked();
});
render();
revealLinked();
