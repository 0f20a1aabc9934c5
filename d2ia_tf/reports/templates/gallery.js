"use strict";
const search = document.getElementById("search");
const cards = [...document.querySelectorAll("article")].map((element) => ({
  element,
  text: [...element.querySelectorAll("h2, .tag")].map((part) => part.textContent).join("\n").toLowerCase(),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { element, text } of cards) element.hidden = !words.every((word) => text.includes(word));
  const shown = cards.filter(({ element }) => !element.hidden).length;
  const total = `${cards.length} ${cards.length === 1 ? "image" : "images"}.`;
  document.getElementById("count").textContent = shown === cards.length ? total : `${shown} of ${total}`;
}

search.addEventListener("input", filter);
filter();
