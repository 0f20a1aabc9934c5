import { post } from "./api.js";
import { byId, counted } from "./elements.js";

const KEPT_STEPS = 200;

function raise(errors) {
  if (errors.length > 0) throw new Error(errors.slice(0, 3).join("\n"));
}

// Sends decisions one request at a time, so that they reach the disk, and are undone, in the order of the keys.
export class Decisions {
  saved = Promise.resolve();
  #steps = JSON.parse(sessionStorage.getItem("undo") ?? "[]");
  unsaved = 0;
  sent = 0;

  // `settled()` is called whenever nothing is left to send, and `report(message)` with what went wrong.
  constructor(settled, report) {
    Object.assign(this, { settled, report });
    addEventListener("beforeunload", (event) => this.unsaved > 0 && event.preventDefault());
    this.#keepSteps();
  }

  // Each change is {photo, tag, verdict}.
  send(changes) {
    this.#inTurn(async () => {
      const { undo, errors } = await post("decisions", { changes });
      if (undo.length > 0) this.#steps.push(undo);
      raise(errors);
      return "Saved";
    });
  }

  // `reveal(id)` shows a photo whose decision was taken back.
  undo(reveal) {
    this.#inTurn(async () => {
      const step = this.#steps.at(-1);
      if (!step) return "Nothing to undo";
      const { errors } = await post("decisions", { changes: step });
      this.#steps.pop();
      raise(errors);
      await reveal(step[0].photo);
      return `Undid ${step.length === 1 ? step[0].tag : counted(step.length, "decision")}`;
    });
  }

  #inTurn(work) {
    this.unsaved += 1;
    this.sent += 1;
    byId("saved").textContent = "Saving…";
    this.saved = this.saved.then(async () => {
      const outcome = await work().catch((error) => {
        this.report(`Not saved: ${error.message}`);
        return "Not saved";
      });
      this.#keepSteps();
      this.unsaved -= 1;
      if (this.unsaved === 0) {
        byId("saved").textContent = outcome;
        this.settled();
      }
    });
  }

  #keepSteps() {
    this.#steps = this.#steps.slice(-KEPT_STEPS);
    sessionStorage.setItem("undo", JSON.stringify(this.#steps));
    byId("undo").disabled = this.#steps.length === 0;
  }
}
