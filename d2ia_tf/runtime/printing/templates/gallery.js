"use strict";
const search = document.getElementById("search");
const wordsOf = (text) => text.normalize("NFC").toLowerCase().split(/[\s,]+/).filter(Boolean);
const keyOf = (text) => wordsOf(text).join(" ");

const spellings = new Set();
const cards = [...document.querySelectorAll("article")].map((element) => {
  const tags = [...element.querySelectorAll(".tag")].map((tag) => tag.textContent);
  for (const tag of tags) spellings.add(tag);
  // `Places|USA|New York` is also found by each of its levels.
  const keys = new Set(tags.flatMap((tag) => [tag, ...tag.split("|")]).map(keyOf));
  return { element, keys, name: keyOf(element.querySelector("h2").textContent) };
});
const known = new Set(cards.flatMap(({ keys }) => [...keys]));
for (const tag of [...spellings].sort()) document.getElementById("known-tags").append(new Option("", tag));

// Takes the longest run of words that is a tag, so that `polar bear snow` is two tags.
function termsOf(query) {
  const terms = [];
  for (const words = wordsOf(query); words.length; ) {
    let length = words.length;
    while (length > 1 && !known.has(words.slice(0, length).join(" "))) length--;
    terms.push(words.splice(0, length).join(" "));
  }
  return terms;
}

// What is no tag is sought in the file's name: a plain word as a whole word, and `IMG_00` as any part.
function matches({ keys, name }, term) {
  if (known.has(term)) return keys.has(term);
  return /^[\p{L}\p{M}]+$/u.test(term) ? name.split(/[^\p{L}\p{M}]+/u).includes(term) : name.includes(term);
}

function filter() {
  const terms = termsOf(search.value);
  for (const card of cards) card.element.hidden = !terms.every((term) => matches(card, term));
  const shown = cards.filter(({ element }) => !element.hidden).length;
  const total = `${cards.length} ${cards.length === 1 ? "image" : "images"}.`;
  document.getElementById("count").textContent = shown === cards.length ? total : `${shown} of ${total}`;
}

// The filter lives in the address, so that Back, a reload and a bookmark all restore it.
function followAddress() {
  search.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  filter();
}

search.addEventListener("input", () => {
  filter();
  history.replaceState(null, "", `#${new URLSearchParams({ q: search.value })}`);
});
document.addEventListener("click", (event) => {
  // Later, so that Back returns to the place where the tag was.
  if (event.target.matches("a.tag") && !(event.ctrlKey || event.metaKey)) setTimeout(() => scrollTo(0, 0));
});
for (const event of ["hashchange", "pageshow"]) addEventListener(event, followAddress);
followAddress();
