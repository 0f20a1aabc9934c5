// Selecting many photos, and deciding on a tag for all of them.
import { complete, tagsIn, unfinished } from "./completion.js";
import { byId, counted } from "./elements.js";
import { isMeant } from "./pace.js";

// For each button: the verdict, whether only where the tag is suggested, and what the step is called.
const ACTS = {
  "add-to-picked": ["accepted", false, "added"],
  "accept-on-picked": ["accepted", true, "accepted"],
  "reject-on-picked": ["rejected", false, "rejected"],
};

export class Picking {
  #ids = new Set();
  #last = null;

  // `make(step)` takes the decisions.
  constructor(grid, make) {
    Object.assign(this, { grid, make });
    complete(byId("bulk"), { choose: () => byId("add-to-picked").focus(), leave: () => grid.focus() });
    for (const [id, act] of Object.entries(ACTS)) {
      byId(id).addEventListener("click", (event) => isMeant(event, id) && this.#decide(...act));
    }
    byId("pick-all").addEventListener("click", () => this.#set(grid.ids));
    byId("pick-none").addEventListener("click", () => this.clear());
  }

  // With `isRange`, all from the last one picked to this one.
  pick(card, isRange) {
    const ends = [this.#last, card.id].map((id) => this.grid.ids.indexOf(id)).sort((a, b) => a - b);
    if (isRange && ends[0] >= 0) this.#set([...this.#ids, ...this.grid.ids.slice(ends[0], ends[1] + 1)]);
    else this.#set(this.#ids.delete(card.id) ? this.#ids : this.#ids.add(card.id));
    this.#last = card.id;
    this.grid.focus();
  }

  clear() {
    if (unfinished?.input === byId("bulk")) unfinished.finish();
    this.#last = null;
    this.#set([]);
  }

  draw() {
    for (const card of this.grid.cards) card.box.checked = this.#ids.has(card.id);
    byId("picked").hidden = this.#ids.size === 0;
    byId("picked-count").textContent = `${counted(this.#ids.size, "photo")} selected`;
    byId("pick-all").textContent = `Select all ${this.grid.ids.length.toLocaleString("en")}`;
    byId("pick-all").hidden = this.grid.ids.length === 0;
  }

  #set(ids) {
    if (this.#ids.size === 0) byId("bulk").value = this.grid.only ? `"${this.grid.only}"` : "";
    this.#ids = new Set(ids);
    this.draw();
  }

  #decide(verdict, ifOpen, verb) {
    const tags = tagsIn(byId("bulk").value);
    if (tags.length === 0) return byId("bulk").focus();
    unfinished?.finish();
    const changes = [...this.#ids].flatMap((photo) => tags.map((tag) => ({ photo, tag, verdict, if_open: ifOpen })));
    this.make({ changes, inverse: [], isBulk: true, text: `${verb} ${tags.join(", ")} on ${counted(this.#ids.size, "photo")}` });
    this.grid.focus();
  }
}
