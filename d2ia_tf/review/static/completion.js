import { get } from "./api.js";
import { element } from "./elements.js";

// Enter takes what was typed unless an option was picked, so a quick typist never gets a tag by surprise.
// `more(text)` gives further options, and `choose(text, option)` takes the result.
export function complete(input, { choose, leave, more = () => [] }) {
  const list = element("ul", { className: "options", id: `${input.id}-options`, role: "listbox", hidden: true });
  let options = [];
  let picked = -1;
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-controls", list.id);
  input.after(list);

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
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", list.children[picked]?.id ?? "");
  }

  function take(option) {
    const text = option?.text ?? input.value.trim();
    show([]);
    if (text) choose(text, option);
    else leave();
  }

  input.addEventListener("input", async () => {
    const text = input.value.trim();
    show(text ? options : []);
    const tags = text ? await get("completions", { text }).catch(() => []) : [];
    if (text && text === input.value.trim() && document.activeElement === input) {
      show([...tags.map(({ tag, own }) => ({ text: tag, note: own ? "your tag" : "tag" })), ...more(text)]);
    }
  });
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") show(options, Math.min(picked + 1, options.length - 1));
    else if (event.key === "ArrowUp") show(options, Math.max(picked - 1, -1));
    else if (event.key === "Enter") take(options[picked]);
    else if (event.key === "Escape") leave();
    else if (event.key === "Tab" && !event.shiftKey && options.length > 0) {
      input.value = options[Math.max(picked, 0)].text;
      show([]);
    } else return;
    event.preventDefault();
  });
}
