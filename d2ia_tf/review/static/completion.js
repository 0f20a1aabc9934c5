import { get } from "./api.js";
import { element } from "./elements.js";

const ITEM = /\s*"([^"]*)"\s*(?=[,;，、]|$)|[^,;，、]+/g;

// Commas divide tags, but for those inside quotes.
export const tagsIn = (text) =>
  [...text.matchAll(ITEM)].map((found) => (found[1] ?? found[0]).trim()).filter(Boolean);

const quoted = (tag) => (/[,;，、]/.test(tag) ? `"${tag}"` : tag);

// The box whose text is neither taken nor given up. It gets the keys back, wherever the focus has gone.
export let unfinished = null;

// Enter takes what was typed unless an option was picked, so a quick typist never gets a tag by surprise.
// `choose(text, option)` takes the result, or returns false to keep it. `more(text)` gives further options.
export function complete(input, { choose, leave, more = () => [] }) {
  const list = element("ul", { className: "options", id: `${input.id}-options`, role: "listbox", hidden: true });
  let options = [];
  let picked = -1;
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-controls", list.id);
  input.after(list);
  const lastTag = () => (/[,;，、]\s*$/.test(input.value) ? "" : (tagsIn(input.value).at(-1) ?? ""));

  function show(found, place = -1) {
    [options, picked] = [found, place];
    const row = (option, index) =>
      element(
        "li",
        {
          className: "option",
          id: `${list.id}-${index}`,
          role: "option",
          ariaSelected: index === picked,
          onmousedown: (event) => {
            event.preventDefault();
            take(option);
          },
        },
        element("span", {}, option.text),
        element("small", {}, option.note),
      );
    list.replaceChildren(...options.map(row));
    list.hidden = options.length === 0;
    if (!list.hidden) list.scrollIntoView({ block: "nearest" });
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", list.children[picked]?.id ?? "");
  }

  function fill(option) {
    if (option && !option.view) input.value = [...tagsIn(input.value).slice(0, -1), option.text].map(quoted).join(", ");
    show([]);
  }

  function take(option) {
    fill(option);
    const text = input.value.trim();
    if (!text) giveUp();
    else if (choose(text, option) !== false) unfinished = null;
  }

  function giveUp() {
    unfinished = null;
    leave();
  }

  function onKey(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") show(options, Math.min(picked + 1, options.length - 1));
    else if (event.key === "ArrowUp") show(options, Math.max(picked - 1, -1));
    else if (event.key === "Enter") take(options[picked]);
    else if (event.key === "Escape") giveUp();
    else if (event.key === "Tab" && unfinished?.input === input) fill(event.shiftKey ? null : options[Math.max(picked, 0)]);
    else return;
    event.preventDefault();
  }

  input.addEventListener("input", async () => {
    const [whole, text] = [input.value.trim(), lastTag()];
    unfinished = whole ? { input, onKey, finish: () => (unfinished = null) } : null;
    // The options of an earlier text stay only where they still fit, or Tab would undo the last letters.
    show(options.filter((option) => text && !option.view && option.text.toLowerCase().includes(text.toLowerCase())));
    const tags = text ? await get("completions", { text }).catch(() => []) : [];
    if (whole && whole === input.value.trim() && document.activeElement === input && unfinished && picked < 0) {
      show([...tags.map(({ tag, own }) => ({ text: tag, note: own ? "your tag" : "tag" })), ...more(whole)]);
    }
  });
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", onKey);
}
