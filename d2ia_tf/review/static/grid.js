import { get } from "./api.js";
import { Card } from "./card.js";
import { byId, counted } from "./elements.js";

const PAGE = 60;
// For each view: its title, what it says of its order, and what it says when it is empty.
const VIEWS = {
  open: () => ["To check", "those without keywords first", "Nothing is left to check."],
  checked: () => ["Checked", "", "No photo has a decision yet."],
  all: () => ["All photos", "", "There are no photos."],
  tag: (text) => [text, "least certain first", "No photo is waiting for a decision on this tag."],
  search: (text) => [`Tagged ${text}`, "suggestions last", "No photo has this tag."],
  phrase: (text) => [`Like “${text}”`, "closest first", "No photo has been looked at yet."],
};

// One page of a view. A view's list is fetched once, so that deciding on a photo does not move the others.
export class Grid {
  ids = [];
  cards = [];
  page = 0;
  current = null;
  #turn = 0;

  constructor(actions) {
    this.actions = actions;
  }

  async open(view, text) {
    const turn = ++this.#turn;
    view = Object.hasOwn(VIEWS, view) ? view : "open";
    const [title, order, empty] = VIEWS[view](text);
    Object.assign(this, { view, only: null, ids: [], page: 0 });
    this.#draw([]);
    byId("title").textContent = title;
    byId("subtitle").textContent = view === "phrase" ? "Searching…" : "";
    byId("empty").hidden = true;
    const found = await get("view", { view, text });
    if (turn !== this.#turn) return;
    Object.assign(this, { ids: found.ids, only: view === "tag" ? found.tag : null, partial: found.partial });
    const notes = [counted(this.ids.length, "photo") + (found.partial ? " so far" : ""), order];
    byId("subtitle").textContent = notes.filter(Boolean).join(", ");
    Object.assign(byId("empty"), { textContent: empty, hidden: this.ids.length > 0 });
    await this.show(0);
  }

  // Makes the photo at a place in the view the current one, on whichever page it is.
  async show(place) {
    if (place < 0 || place >= this.ids.length) return;
    const page = Math.floor(place / PAGE);
    if (page !== this.page || this.cards.length === 0) {
      const turn = ++this.#turn;
      this.select(null);
      const photos = await get("photos", { ids: this.ids.slice(page * PAGE, (page + 1) * PAGE) });
      if (turn !== this.#turn) return;
      this.page = page;
      this.#draw(photos.map((photo) => new Card(photo, this.only, this.actions)));
      scrollTo(0, 0);
    }
    this.select(this.cards[place % PAGE]);
    this.current.node.scrollIntoView({ block: "nearest" });
  }

  select(card) {
    if (card === this.current) return;
    this.current?.node.classList.remove("current");
    this.current?.setSize("small");
    this.current = card;
    card?.node.classList.add("current");
    if (this.enlarged) card?.setSize("large");
    if (document.activeElement.id !== "search") this.focus();
  }

  focus() {
    if (this.current) this.current.node.focus({ preventScroll: true });
    else document.activeElement.blur();
  }

  get place() {
    return this.page * PAGE + Math.max(this.cards.indexOf(this.current), 0);
  }

  move(steps) {
    return this.show(Math.max(0, Math.min(this.place + steps, this.ids.length - 1)));
  }

  moveRows(rows) {
    return this.move(rows * getComputedStyle(byId("grid")).gridTemplateColumns.split(" ").length);
  }

  turnPage(pages) {
    return this.show((this.page + pages) * PAGE);
  }

  get enlarged() {
    return byId("grid").classList.contains("enlarged");
  }

  set enlarged(enlarged) {
    byId("grid").classList.toggle("enlarged", enlarged);
    this.current?.setSize(enlarged ? "large" : "small");
    this.current?.node.scrollIntoView({ block: "nearest" });
  }

  // `isStale()` says whether a decision was made meanwhile, which the answer would seem to take back.
  async refresh(isStale) {
    const cards = this.cards;
    if (cards.length === 0) return;
    const photos = await get("photos", { ids: cards.map((card) => card.id) });
    if (!isStale()) photos.forEach((photo, index) => cards[index].update(photo));
  }

  #draw(cards) {
    const pages = Math.ceil(this.ids.length / PAGE);
    Object.assign(this, { cards, current: null });
    document.body.append(Object.assign(byId("adding"), { hidden: true }));
    byId("grid").replaceChildren(...cards.map((card) => card.node));
    byId("grid").classList.toggle("one-tag", Boolean(this.only));
    byId("whole-page").hidden = !this.only || cards.length === 0;
    byId("pager").hidden = pages < 2;
    byId("page").textContent = `Page ${this.page + 1} of ${pages}`;
    byId("previous").disabled = this.page === 0;
    byId("next").disabled = this.page + 1 >= pages;
  }
}
