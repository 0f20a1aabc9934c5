import { post, Unreachable } from "./api.js";
import { byId, counted } from "./elements.js";

const KEPT_STEPS = 200;
const CHANGES_PER_REQUEST = 100;
const RETRY_MILLISECONDS = 1000;

// Sends decisions one request at a time, in the order of the keys, and keeps them until the server has them.
// A change is {photo, tag, verdict}. A step has its `changes`, the `inverse` that undoes them, and a `text`.
export class Decisions {
  saved = Promise.resolve();
  sent = 0;
  isOffline = false;
  #done = [];
  #undone = [];
  #waiting = []; // [step, "changes" or "inverse"]
  #outcome = "";

  // `settled()` is called whenever nothing is left to send, and `report(message)` with what went wrong.
  constructor(settled, report) {
    Object.assign(this, { settled, report });
    addEventListener("beforeunload", (event) => this.unsaved > 0 && event.preventDefault());
    const kept = JSON.parse(sessionStorage.getItem("steps")) ?? { done: [], undone: [], waiting: [] };
    [this.#done, this.#undone] = [kept.done, kept.undone];
    for (const [step, part] of kept.waiting) this.#send(step, part, "Saved");
    this.#show();
  }

  get unsaved() {
    return this.#waiting.length;
  }

  // What is decided and may not be on disk yet, oldest first.
  get pending() {
    return this.#waiting.flatMap(([step, part]) => step[part]);
  }

  make(step) {
    this.#done = [...this.#done, step].slice(-KEPT_STEPS);
    this.#undone = [];
    this.#send(step, "changes", "Saved");
  }

  // Each gives the changes that it made, for the page to show.
  undo = () => this.#move(this.#done, this.#undone, "inverse", "Undid", "Nothing to undo");

  redo = () => this.#move(this.#undone, this.#done, "changes", "Redid", "Nothing to redo");

  #move(from, to, part, verb, nothing) {
    const step = from.pop();
    if (step) {
      to.push(step);
      this.#send(step, part, `${verb}: ${step.text}`);
    } else this.#show(nothing);
    return step?.[part] ?? [];
  }

  #send(step, part, outcome) {
    this.#waiting.push([step, part]);
    this.sent += 1;
    this.#show(outcome);
    this.saved = this.saved.then(async () => {
      const errors = await this.#post(step, part).catch((error) => [error.message]);
      const more = errors.length > 3 ? [`and ${counted(errors.length - 3, "more photo")}`] : [];
      this.report(errors.length > 0 ? `Not saved: ${[...errors.slice(0, 3), ...more].join("\n")}` : "");
      this.#waiting.shift();
      this.#show(errors.length > 0 ? "Not saved" : this.#outcome);
      if (this.unsaved === 0) this.settled();
    });
  }

  async #post(step, part) {
    const [all, inverse, errors] = [step[part], [], []];
    for (let start = 0; start < all.length; ) {
      const answer = await post("decisions", { changes: all.slice(start, start + CHANGES_PER_REQUEST) }).catch((error) => {
        if (!(error instanceof Unreachable)) throw error;
      });
      this.isOffline = !answer;
      if (answer) {
        inverse.push(...answer.undo);
        errors.push(...answer.errors);
        start += CHANGES_PER_REQUEST;
      }
      this.#say(start < all.length && all.length > CHANGES_PER_REQUEST ? ` ${start} of ${all.length}` : "");
      if (!answer) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
    // The page cannot know the earlier verdicts on photos that it does not show.
    if (step.isBulk && part === "changes") step.inverse = inverse;
    return errors;
  }

  #say(progress = "") {
    const busy = this.isOffline ? `${counted(this.unsaved, "step")} not saved yet` : `Saving${progress}…`;
    byId("saved").textContent = this.unsaved > 0 ? busy : this.#outcome;
    document.body.classList.toggle("offline", this.isOffline);
  }

  #show(outcome = this.#outcome) {
    this.#outcome = outcome;
    this.#say();
    byId("undo").disabled = this.#done.length === 0;
    byId("redo").disabled = this.#undone.length === 0;
    try {
      sessionStorage.setItem("steps", JSON.stringify({ done: this.#done, undone: this.#undone, waiting: this.#waiting }));
    } catch {
      sessionStorage.removeItem("steps"); // They are too large to outlive a reload, and older ones would mislead.
    }
  }
}
