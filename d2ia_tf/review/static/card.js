import { address, element, percent, tagName } from "./elements.js";

const ORDER = ["open", "accepted", "rejected"];

// One photo with its tags. `only` is the tag of a view of one tag; `actions` are the page's.
export class Card {
  constructor(photo, only, actions) {
    Object.assign(this, { id: photo.id, only, actions, chips: [], waiting: true });
    this.image = element("img", { alt: "", loading: "lazy", onclick: () => actions.enlarge(this) });
    this.tags = element("div", { className: "chips" });
    this.foot = element("div", { className: "foot" });
    this.node = element("article", { className: "card", tabIndex: -1, ariaLabel: photo.name });
    this.node.append(this.image, this.tags, this.foot);
    this.node.addEventListener("mousedown", () => actions.select(this));
    this.update(photo);
    this.setSize("small");
  }

  get open() {
    return this.chips.filter((chip) => chip.verdict === "open");
  }

  setSize(size) {
    const source = `photos/${this.id}/${size}?version=${this.photo.version}`;
    if (this.photo.version && this.image.getAttribute("src") !== source) this.image.src = source;
  }

  // Tags keep their places and numbers, and no suggestion slips in under a key that is about to be pressed.
  update(photo) {
    const tags = photo.tags.filter(({ tag }) => !this.only || tag === this.only);
    const fresh = new Map(tags.map((chip) => [chip.key, chip]));
    const kept = this.chips.filter(({ key }) => fresh.has(key)).map(({ key }) => fresh.get(key));
    const added = tags.filter((chip) => !kept.includes(chip));
    added.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
    const takesSuggestions = this.waiting || this.open.length === 0;
    const shown = { open: takesSuggestions, accepted: true, rejected: Boolean(this.only) };
    this.chips = [...kept, ...added.filter((chip) => shown[chip.verdict])];
    this.rejectedBefore = added.filter((chip) => chip.verdict === "rejected" && !this.chips.includes(chip));
    Object.assign(this, { photo, waiting: photo.waiting });
    this.draw();
  }

  draw() {
    const { photo, chips, rejectedBefore } = this;
    // Drawing again between a press and its release would lose the click.
    const drawn = JSON.stringify([photo, chips]);
    if (drawn === this.drawn) return;
    this.drawn = drawn;
    const keyword = (tag) => element("a", { className: "keyword", href: address("search", tag) }, tagName(tag));
    const note = photo.error ?? (photo.waiting ? "Waiting for suggestions…" : chips.length === 0 && "No suggestions");
    const hadFocus = this.tags.contains(document.activeElement) || this.foot.contains(document.activeElement);
    this.tags.replaceChildren(
      ...chips.map((chip, index) => this.#chip(chip, index)),
      ...(this.only ? [] : photo.keywords.map(keyword)),
      ...(note ? [element("span", { className: "quiet" }, note)] : []),
    );
    const showRejected = () => {
      this.chips.push(...this.rejectedBefore.splice(0));
      this.draw();
    };
    this.foot.replaceChildren(
      element("span", { className: "name", title: photo.name }, photo.name),
      ...(rejectedBefore.length > 0 ? [this.#button(`${rejectedBefore.length} rejected`, showRejected)] : []),
      ...(this.only ? [] : [this.#button("+ Add", () => this.actions.add())]),
    );
    if (hadFocus) this.node.focus({ preventScroll: true });
    const done = chips.length > 0 && this.open.length === 0;
    this.node.classList.toggle("done", done);
    this.node.classList.toggle("refused", Boolean(this.only) && chips[0]?.verdict === "rejected");
  }

  #button(text, onclick) {
    return element("button", { onclick, tabIndex: -1 }, text);
  }

  #chip({ tag, score, verdict }, index) {
    const button = (className, wanted, action, ...children) =>
      element(
        "button",
        {
          className,
          tabIndex: -1,
          ariaLabel: `${action} ${tag}`,
          ariaPressed: verdict === wanted,
          onclick: () => this.actions.toggle(this, index, wanted),
        },
        ...children,
      );
    const number = index < 9 && !this.only && element("kbd", {}, `${index + 1}`);
    const certainty = score !== null && element("small", {}, percent(score));
    return element(
      "span",
      { className: `chip ${verdict}` },
      button("yes", "accepted", "Accept", number, tagName(tag), certainty),
      button("no", "rejected", "Reject", "×"),
    );
  }
}
