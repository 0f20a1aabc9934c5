import { get } from "./api.js";
import { Card } from "./card.js";
import { byId, counted } from "./elements.js";
import { screenChanged } from "./pace.js";

const PAGE = 60;
// For each view: its title, what it says of its order, and what it says when it is empty.
const VIEWS = {
  open: () => ["To check", "those without keywords first", "Nothing is left to check."],
  checked: () => ["Checked", "", "No photo is checked yet."],
  news: () => ["New suggestions", "for photos that you had finished", "No finished photo has a new suggestion."],
  all: () => ["All photos", "", "There are no photos."],
  tag: (text) => [text, "least certain first", "No photo is waiting for a decision on this tag."],
  search: (text) => [`Tagged ${text}`, "suggestions last", "No photo has that."],
  phrase: (text) => [`Like “${text}”`, "closest first", "No photo has been looked at yet."],
  like: () => ["More like this", "closest first", "No photo has been looked at yet."],
};

// One page of a view. A view's list is fetched once, so that deciding on a photo does not move the others.
export class Grid {
  ids = [];
  cards = [];
  page = 0;
  current = null;
  isLoading = false; // Then no photo is the current one, and nothing can be decided.
  #turn = 0;

  // `drawn()` is called when other cards are on the page.
  constructor(actions, drawn) {
    Object.assign(this, { actions, drawn });
  }

  async open({ view, text, folder }) {
    const name = Object.hasOwn(VIEWS, view) ? view : "open";
    Object.assign(this, { name, only: null, ids: [], page: 0, partial: false });
    this.#draw([]);
    byId("title").textContent = name === "search" ? text : VIEWS[name](text)[0];
    byId("subtitle").textContent = "Searching…";
    byId("empty").hidden = true;
    const found = await this.#load("view", { view: name, text, folder });
    if (!found) return;
    const [title, order, empty] = VIEWS[found.view](text); // A search for no known tag is one for a phrase.
    byId("title").textContent = title;
    Object.assign(this, { ids: found.ids, only: name === "tag" ? found.tag : null, partial: found.partial });
    const notes = [counted(this.ids.length, "photo") + (found.partial ? " so far" : ""), order];
    byId("subtitle").textContent = found.note ? "" : notes.filter(Boolean).join(", ");
    Object.assign(byId("empty"), { textContent: found.note ?? empty, hidden: this.ids.length > 0 });
    await this.show(0);
  }

  // Makes the photo at a place in the view the current one, on whichever page it is.
  async show(place) {
    if (place < 0 || place >= this.ids.length) return;
    const page = Math.floor(place / PAGE);
    if (this.isLoading || page !== this.page || this.cards[place % PAGE]?.id !== this.ids[place]) {
      const photos = await this.#load("photos", { ids: this.ids.slice(page * PAGE, (page + 1) * PAGE) });
      if (!photos) return;
      this.page = page;
      this.#draw(photos.map((photo) => new Card(photo, this, this.actions)));
      screenChanged();
      scrollTo(0, 0);
    }
    this.select(this.cards[place % PAGE]);
    this.current.node.scrollIntoView({ block: "nearest" });
  }

  // As `show`, for a photo that the view may lack. It then joins the view, before the current one.
  reveal(id) {
    if (!this.ids.includes(id)) this.ids.splice(Math.min(this.place, this.ids.length), 0, id);
    byId("empty").hidden = true;
    return this.show(this.ids.indexOf(id));
  }

  select(card) {
    if (card === this.current || (card && this.isLoading)) return;
    this.current?.node.classList.remove("current");
    this.current?.setSize("small");
    this.current = card;
    card?.node.classList.add("current");
    if (this.enlarged) card?.setSize("large");
    if (!document.activeElement.matches("input:not([type=checkbox])")) this.focus();
  }

  focus() {
    if (this.current) this.current.node.focus({ preventScroll: true });
    else document.activeElement.blur();
  }

  get place() {
    return this.page * PAGE + Math.max(this.cards.indexOf(this.current), 0);
  }

  move(steps) {
    if (!this.isLoading) return this.show(Math.max(0, Math.min(this.place + steps, this.ids.length - 1)));
  }

  moveRows(rows) {
    return this.move(rows * getComputedStyle(byId("grid")).gridTemplateColumns.split(" ").length);
  }

  turnPage(pages) {
    if (!this.isLoading) return this.show((this.page + pages) * PAGE);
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

  // Gives nothing if another page has been asked for since.
  async #load(name, query) {
    const [turn, before] = [++this.#turn, this.current];
    this.select(null);
    this.#setLoading(true);
    try {
      const answer = await get(name, query);
      if (turn !== this.#turn) return null;
      this.#setLoading(false);
      return answer;
    } catch (error) {
      if (turn === this.#turn) this.#setLoading(false);
      this.select(before);
      throw error;
    }
  }

  #setLoading(isLoading) {
    this.isLoading = isLoading;
    byId("grid").ariaBusy = isLoading;
  }

  #draw(cards) {
    const pages = Math.ceil(this.ids.length / PAGE);
    Object.assign(this, { cards, current: null });
    this.drawn();
    byId("grid").replaceChildren(...cards.map((card) => card.node));
    byId("grid").classList.toggle("one-tag", Boolean(this.only));
    byId("whole-page").hidden = !this.only || cards.length === 0;
    for (const pager of document.querySelectorAll(".pager")) {
      const [previous, label, next] = pager.children;
      pager.hidden = pages < 2;
      label.textContent = `Page ${this.page + 1} of ${pages}`;
      previous.disabled = this.page === 0;
      next.disabled = this.page + 1 >= pages;
    }
  }
}
