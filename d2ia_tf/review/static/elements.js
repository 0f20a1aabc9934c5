// Every element is made here, from nodes and text, so that no name or tag is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function tagName(tag) {
  const parents = tag.split("|");
  const leaf = parents.pop();
  const above = parents.length > 0 && element("span", { className: "parents" }, `${parents.at(-1)} › `);
  return element("bdi", { title: tag }, above, leaf);
}

const tagKey = (tag) => tag.normalize().toLowerCase().replace(/\s+/g, " ").replace(/ ?\| ?/g, "|");

export const sameTag = (first, second) => tagKey(first) === tagKey(second);

// The view that the address names.
export const asked = () => ({ view: "open", text: "", folder: "", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

export function address(view, text = "", folder = asked().folder) {
  return `#${new URLSearchParams(Object.entries({ view, text, folder }).filter(([, value]) => value))}`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (fraction) => (fraction === null ? "" : `${Math.round(100 * fraction)}%`);
