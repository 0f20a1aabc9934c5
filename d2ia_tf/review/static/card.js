import { address, element, percent, sameTag, tagName } from "./elements.js";
import { READING_MILLISECONDS } from "./pace.js";

const ORDER = ["open", "accepted", "rejected"];

// One photo with its tags. `view` has `only`, the tag of a view of one tag, and `name`. `actions` are the page's.
export class Card {
  chips = [];
  isTouched = false;

  constructor(photo, view, actions) {
    Object.assign(this, { id: photo.id, only: view.only, showsNews: view.name === "news", actions });
    const enlarge = (event) => !event.shiftKey && !event.ctrlKey && !event.metaKey && actions.enlarge();
    this.image = element("img", { alt: "", loading: "lazy", draggable: false, onclick: enlarge });
    this.box = element("input", { type: "checkbox", tabIndex: -1, ariaLabel: `Select ${photo.name}` });
    this.tags = element("div", { className: "chips" });
    this.rest = element("div", { className: "rest" });
    this.rest.append(
      this.#button("Accept the rest", (event) => actions.decideRest(event, "accepted", this)),
      this.#button("Reject the rest", (event) => actions.decideRest(event, "rejected", this)),
    );
    this.foot = element("div", { className: "foot" });
    this.node = element("article", { className: "card", tabIndex: -1, ariaLabel: photo.name });
    this.node.append(this.image, this.box, this.tags, this.rest, this.foot);
    this.node.addEventListener("mousedown", () => actions.select(this));
    this.node.addEventListener("click", (event) => {
      const isModified = (event.shiftKey || event.ctrlKey || event.metaKey) && !event.target.closest("button, a, #add");
      if (event.target === this.box || isModified) actions.pick(this, event.shiftKey);
    });
    this.update(photo, -Infinity);
    this.setSize("small");
  }

  // The chips that had been there long enough to read when `event` happened.
  seenBy(event) {
    return this.chips.filter((chip) => !chip.isGone && event.timeStamp - chip.shownAt > READING_MILLISECONDS);
  }

  setSize(size) {
    const source = `photos/${this.id}/${size}?version=${this.photo.version}`;
    if (this.photo.version && this.image.getAttribute("src") !== source) this.image.src = source;
  }

  verdictOn(tag) {
    return [...this.chips, ...this.rejectedBefore].find((chip) => sameTag(chip.tag, tag))?.verdict ?? "open";
  }

  // Shows a decision at once, before the server has it.
  mark(tag, verdict) {
    let chip = this.chips.find((chip) => sameTag(chip.tag, tag));
    if (!chip && (verdict === "open" || this.photo.keywords.some((keyword) => sameTag(keyword, tag)))) return;
    if (!chip) this.chips.push((chip = { tag, score: null, typed: true, shownAt: -Infinity }));
    Object.assign(chip, { verdict, isUnsaved: true, isGone: chip.typed && verdict === "open" });
    this.rejectedBefore = this.rejectedBefore.filter((other) => !sameTag(other.tag, tag));
    this.isTouched = true;
    this.draw();
  }

  // A chip keeps its place and number while its photo is the current one, and from the first decision on.
  update(photo, shownAt = performance.now()) {
    const isHeld = this.isTouched || this.node.classList.contains("current");
    const wasWaiting = this.photo?.waiting && !this.chips.some((chip) => chip.score !== null);
    const fresh = new Set(photo.tags);
    for (const chip of this.chips) {
      const now = [...fresh].find(({ key, tag }) => key === chip.key || sameTag(tag, chip.tag));
      fresh.delete(now);
      // While the model looks again, the tags that it has not confirmed yet stay.
      const stays = now || (chip.verdict === "open" && !chip.typed && (isHeld || photo.waiting));
      const isRespelled = now && isHeld && now.verdict === "open" && !sameTag(now.tag, chip.tag);
      const state = { isUnsaved: false, isGone: !stays, typed: chip.typed && now?.typed !== false };
      Object.assign(chip, now ?? { verdict: "open" }, state, isRespelled && { tag: chip.tag });
    }
    if (!isHeld) this.chips = this.chips.filter((chip) => !chip.isGone);
    const takesSuggestions = (!isHeld || wasWaiting) && (this.showsNews || !photo.finished);
    const shown = { open: takesSuggestions, accepted: true, rejected: Boolean(this.only) };
    const others = [...fresh].filter(({ tag }) => !this.only || tag === this.only);
    others.sort((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
    this.chips.push(...others.filter((chip) => shown[chip.verdict]).map((chip) => ({ ...chip, shownAt })));
    this.rejectedBefore = others.filter((chip) => chip.verdict === "rejected" && !shown.rejected);
    this.photo = photo;
    this.draw();
  }

  draw() {
    const { photo, rejectedBefore } = this;
    const chips = this.chips.filter((chip) => !chip.isGone);
    const note = photo.error ?? (photo.waiting ? "Waiting for suggestions…" : chips.length === 0 && "No suggestions");
    const keywords = this.only ? [] : photo.keywords;
    const keyword = (tag) => element("a", { className: "keyword", href: address("search", tag) }, tagName(tag));
    for (const [index, chip] of this.chips.entries()) this.#drawChip(chip, index);
    this.#fill(this.tags, [chips.map(({ tag }) => tag), keywords, note], () => [
      ...chips.map((chip) => chip.node),
      ...keywords.map(keyword),
      ...(note ? [element("span", { className: "quiet" }, note)] : []),
    ]);
    const showRejected = () => {
      this.chips.push(...this.rejectedBefore.splice(0).map((chip) => ({ ...chip, shownAt: -Infinity })));
      this.draw();
    };
    this.#fill(this.foot, [rejectedBefore.length], () => [
      element("span", { className: "name", title: photo.name }, photo.name),
      ...(rejectedBefore.length > 0 ? [this.#button(`${rejectedBefore.length} rejected`, showRejected)] : []),
      element("a", { href: address("like", this.id), title: "More like this" }, "Similar"),
      this.#button("+ Add", () => this.actions.add(this)),
    ]);
    const isOpen = chips.some((chip) => chip.verdict === "open");
    this.rest.classList.toggle("idle", !isOpen);
    this.node.classList.toggle("done", chips.length > 0 && !isOpen);
    this.node.classList.toggle("refused", Boolean(this.only) && chips[0]?.verdict === "rejected");
  }

  // Only when `content` has changed, since replacing a button between a press and its release loses the click.
  #fill(parent, content, children) {
    if (parent.dataset.drawn === JSON.stringify(content)) return;
    parent.dataset.drawn = JSON.stringify(content);
    const hadFocus = parent.contains(document.activeElement);
    parent.replaceChildren(...children());
    if (hadFocus) this.node.focus({ preventScroll: true });
  }

  #button(text, onclick, className = "") {
    return element("button", { onclick, className, tabIndex: -1 }, text);
  }

  #drawChip(chip, index) {
    const button = (className, verdict) =>
      this.#button("", (event) => this.actions.toggle(event, this, chip, verdict), className);
    chip.node ??= element("span", {}, button("yes", "accepted"), button("no", "rejected"));
    const { tag, score, verdict, typed } = chip;
    const [yes, no] = chip.node.children;
    chip.node.className = `chip ${verdict}${chip.isUnsaved ? " unsaved" : ""}`;
    Object.assign(yes, { ariaLabel: `Accept ${tag}`, ariaPressed: verdict === "accepted" });
    Object.assign(no, { ariaLabel: `${typed ? "Remove" : "Reject"} ${tag}`, ariaPressed: verdict === "rejected" });
    this.#fill(no, [], () => ["×"]);
    this.#fill(yes, [tag, score, index], () => [
      ...(index < 9 && !this.only ? [element("kbd", {}, `${index + 1}`)] : []),
      tagName(tag),
      ...(score === null ? [] : [element("small", {}, percent(score))]),
    ]);
  }
}
