// Finding products and patterns by what people type or paste. `counting/grammar.py` has the same grammar.
const QUOTES = "'\"`‘’‚“”„«»";
const plain = (text) =>
  text.normalize("NFKD").replace(new RegExp(`[\\p{M}${QUOTES}]`, "gu"), "").toLowerCase().replace(/\s+/g, " ").trim();
// Scripts without spaces have no starts of words to go by, so each of their characters counts as one.
const wordsOf = (text) => plain(text).match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[^\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{P}\p{S}\s]+/gu) ?? [];
const allItems = data.names.map((_, item) => item);
// A group may be named without its brackets.
const spellings = allItems.map((item) => [data.names[item], data.ids[item], data.names[item].replace(/^\[(.*)\]$/, "$1")].map(plain));
const itemWords = allItems.map((item) => wordsOf(`${data.names[item]} ${data.ids[item]}`));
const namedExactly = (text, wanted = plain(text)) => allItems.filter((item) => spellings[item].includes(wanted));
const isQuoted = (text) => /^\s*["“„«].*["”“»]\s*$/.test(text);

// Returns the products in whose name or code every word of the text starts a word. Those with exactly this name or code
// come first, and are the only ones if the text is in quotes.
function productsNamed(text) {
  const [exact, words] = [namedExactly(text), wordsOf(text)];
  if (isQuoted(text) || (plain(text) && !words.length)) return exact;
  const fits = (item) => words.every((word) => itemWords[item].some((own) => own.startsWith(word)));
  return [...new Set([...exact, ...allItems.filter(fits)])];
}

// Splits text at the first of the separators that it has, and its parts in turn. A product's name may itself hold a
// plus, a bar or an arrow, so text that names one as a whole is never split.
function partsOf(text, separators) {
  const separator = namedExactly(text).length ? null : separators.find((mark) => mark.test(text));
  return separator ? text.split(separator).flatMap((part) => partsOf(part, separators)) : [text].filter(plain);
}

// Turns a search such as "a + b | c -> d" into steps. Each step is a list of terms, and needs one product of each.
function parseSearch(text) {
  const term = (part) => {
    const names = partsOf(part, [/ \| /, /\|/]);
    return { products: new Set(names.flatMap(productsNamed)), isExact: names.every(isQuoted), text: part.trim() };
  };
  return partsOf(text, [/→|-+>|=>/]).map((step) => partsOf(step, [/ \+ /, /\+/]).map(term));
}

function hasSteps(steps, wanted) {
  const serves = (step, terms) => terms.every(({ products }) => step.some((item) => products.has(item)));
  return steps.reduce((done, step) => done + (done < wanted.length && serves(step, wanted[done])), 0) === wanted.length;
}

// Returns a line for each term of a search, with the products that it matched. Choosing one narrows the search to it.
function matchedProducts(box, wanted) {
  const MOST = 12;
  return wanted.flat().map((term) => {
    const narrowed = (item) =>
      wanted.map((step) => step.map((other) => (other === term ? `"${data.names[item]}"` : other.text)).join(" + ")).join(" -> ");
    const found = [...term.products];
    const choices = found.slice(0, MOST).map((item) => button("chip", data.names[item], () => changeView({ [box]: narrowed(item) }, box)));
    const said = found.length ? `${counted(found.length, "product")}: ` : "no product on this page.";
    return element("p", "note", `${term.isExact ? term.text : `“${term.text}”`} matches ${said}`, ...choices, found.length > MOST ? " …" : "");
  });
}
