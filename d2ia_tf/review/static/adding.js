// The box in which tags are typed. Its text belongs to the photo that it was opened on, wherever one clicks.
import { complete, tagsIn, unfinished } from "./completion.js";
import { byId } from "./elements.js";

export class Adding {
  #photo = null;

  // `add(photo, tags)` takes the result.
  constructor(grid, add) {
    this.grid = grid;
    complete(byId("add"), {
      choose: (text) => {
        // Opened while a page was loading, it is for the photo that has appeared since.
        const photo = this.#photo ?? grid.current?.photo;
        if (!photo) return false;
        this.#close();
        add(photo, tagsIn(text));
      },
      leave: () => this.#close(),
    });
    // Hiding it would move the buttons under a pointer that is still pressed, so a click is waited out.
    addEventListener("click", (event) => event.target.closest("#adding, .foot button") || this.#closeIfEmpty());
    byId("add").addEventListener("keydown", (event) => event.key === "Tab" && this.#closeIfEmpty());
  }

  // It opens even without a photo, or the letters that follow would be commands.
  open(card) {
    if (unfinished?.input !== byId("add")) {
      this.#photo = card?.photo;
      byId("add").value = "";
      byId("adding-to").textContent = "";
      (card?.rest ?? byId("heading")).after(Object.assign(byId("adding"), { hidden: false }));
    }
    byId("add").focus();
  }

  // Its card is about to leave the page.
  moveOut() {
    const hadFocus = document.activeElement === byId("add");
    byId("adding-to").textContent = this.#photo ? `For ${this.#photo.name}` : "";
    if (byId("grid").contains(byId("adding"))) byId("heading").after(byId("adding"));
    if (hadFocus) byId("add").focus();
  }

  #closeIfEmpty() {
    if (!byId("add").value.trim()) byId("adding").hidden = true;
  }

  #close() {
    byId("add").value = "";
    byId("adding").hidden = true;
    this.grid.focus();
  }
}
