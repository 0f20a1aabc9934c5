// What the keys and buttons do.
import { get, post, UNREACHABLE } from "./api.js";
import { complete } from "./completion.js";
import { Decisions } from "./decisions.js";
import { address, byId } from "./elements.js";
import { Grid } from "./grid.js";
import { markCurrentView, showAccount, showStatus } from "./status.js";

const POLL_MILLISECONDS = 700;
const grid = new Grid({
  toggle,
  add: startAdding,
  select: (card) => grid.select(card),
  enlarge: () => (grid.enlarged = !grid.enlarged),
});
const decisions = new Decisions(() => attempt(refresh), report);
let status = null;
let shownRevision = null;
let shownSent = 0;
let sentBeforeView = 0;

function report(message) {
  Object.assign(byId("trouble"), { textContent: message, hidden: !message });
}

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    report(error.message);
  }
}

function decide(pairs, verdict) {
  for (const [card, chip] of pairs) {
    chip.verdict = verdict;
    card.draw();
  }
  if (pairs.length > 0) decisions.send(pairs.map(([card, { tag }]) => ({ photo: card.id, tag, verdict })));
}

function toggle(card, index, verdict) {
  const chip = card?.chips[index];
  if (chip) decide([[card, chip]], chip.verdict === verdict ? "open" : verdict);
}

function decideRest(verdict) {
  const card = grid.current;
  if (!card) return;
  // In a view of one tag, the keys also change one's mind.
  decide((grid.only ? card.chips : card.open).map((chip) => [card, chip]), verdict);
  return grid.move(1);
}

function decidePage(verdict) {
  if (!grid.current) return;
  decide(grid.cards.flatMap((card) => card.open.map((chip) => [card, chip])), verdict);
  return grid.turnPage(1);
}

function startAdding() {
  if (!grid.current || grid.only) return;
  grid.current.tags.after(Object.assign(byId("adding"), { hidden: false }));
  byId("add").value = "";
  byId("add").focus();
}

function nextTag() {
  const tags = status?.tags.map(([tag]) => tag).filter((tag) => tag !== grid.only) ?? [];
  const passed = JSON.parse(sessionStorage.getItem("passed") ?? "[]").concat(grid.only ?? []);
  const unseen = tags.find((tag) => !passed.includes(tag));
  sessionStorage.setItem("passed", JSON.stringify(unseen ? passed : []));
  if (tags.length > 0) location.hash = address("tag", unseen ?? tags[0]);
}

const undo = () => decisions.undo((id) => grid.show(grid.ids.indexOf(id)));

async function learn() {
  showAccount("Learning…", "From your decisions and your keywords. You can go on checking meanwhile.");
  await decisions.saved;
  await post("learn");
}

function openView() {
  const asked = new URLSearchParams(location.hash.slice(1));
  sentBeforeView = decisions.sent;
  markCurrentView();
  return decisions.saved.then(() => grid.open(asked.get("view"), asked.get("text") ?? ""));
}

function go(view, text) {
  grid.focus();
  if (location.hash === address(view, text)) attempt(openView);
  else location.hash = address(view, text);
}

async function refresh() {
  const [before, sent] = [status, decisions.sent];
  const now = (status = await get("status"));
  showStatus(now);
  if (byId("trouble").textContent === UNREACHABLE) report("");
  if (now.error && now.error !== before?.error) report(now.error);
  if (before && now.lesson && now.lesson.id !== before.lesson?.id) {
    // The dialog takes the keys, so none lands on a suggestion that has just changed.
    showAccount(now.lesson.title, now.lesson.summary, now.lesson.tags);
    return openView();
  }
  const untouched = sent === sentBeforeView;
  if (grid.partial && untouched && now.revision !== shownRevision && (grid.ids.length === 0 || !now.waiting)) {
    shownRevision = now.revision;
    return openView();
  }
  if (decisions.unsaved === 0 && (now.revision !== shownRevision || sent !== shownSent)) {
    await grid.refresh(() => decisions.sent !== sent);
    [shownRevision, shownSent] = [now.revision, sent];
  }
}

async function poll() {
  if (!document.hidden) await attempt(refresh);
  setTimeout(poll, POLL_MILLISECONDS);
}

const KEYS = {
  enter: (event) => (event.shiftKey && grid.only ? decidePage : decideRest)("accepted"),
  x: (event) => (event.shiftKey && grid.only ? decidePage : decideRest)("rejected"),
  a: startAdding,
  u: undo,
  l: learn,
  t: nextTag,
  "/": () => byId("search").select(),
  " ": () => (grid.enlarged = !grid.enlarged),
  escape: () => (grid.enlarged ? (grid.enlarged = false) : report("")),
  arrowleft: () => grid.move(-1),
  arrowright: () => grid.move(1),
  arrowup: () => grid.moveRows(-1),
  arrowdown: () => grid.moveRows(1),
  pageup: () => grid.turnPage(-1),
  pagedown: () => grid.turnPage(1),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? undo : null;
  if (event.altKey || (["enter", " "].includes(key) && event.target.closest("header, nav, .heading"))) return null;
  // A key that is held down must not decide on photos that no one has seen.
  if (event.repeat && !key.startsWith("arrow")) return Object.hasOwn(KEYS, key) ? () => {} : null;
  if (Object.hasOwn(KEYS, key)) return KEYS[key];
  // By the key's place, since Shift changes its character, and some layouts need Shift for any digit.
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  return digit && (() => toggle(grid.current, digit - 1, event.shiftKey ? "rejected" : "accepted"));
}

document.addEventListener("keydown", (event) => {
  const action = !event.target.closest("input") && !byId("account").open && actionOf(event);
  if (!action) return;
  event.preventDefault();
  attempt(() => action(event));
});

complete(byId("add"), {
  choose(tag) {
    decisions.send([{ photo: grid.current.id, tag, verdict: "accepted" }]);
    grid.focus();
  },
  leave: () => grid.focus(),
});
byId("add").addEventListener("blur", () => (byId("adding").hidden = true));

complete(byId("search"), {
  more: (text) => [{ text, note: "photos that look like this", view: "phrase" }],
  choose: (text, option) =>
    attempt(async () => {
      const isTag = option ? !option.view : (await get("view", { view: "search", text })).ids.length > 0;
      go(isTag ? "search" : "phrase", text);
    }),
  leave: () => grid.focus(),
});

const BUTTONS = {
  undo,
  learn,
  "go-back": () => post("go-back"),
  "accept-page": () => decidePage("accepted"),
  "reject-page": () => decidePage("rejected"),
  previous: () => grid.turnPage(-1),
  next: () => grid.turnPage(1),
};
for (const [id, action] of Object.entries(BUTTONS)) {
  byId(id).addEventListener("click", () => {
    grid.focus();
    attempt(action);
  });
}
byId("account").addEventListener("close", () => {
  // This event comes late. Taking the keys from a box that is being typed in would turn letters into decisions.
  if (!document.activeElement.closest("input")) grid.focus();
});
addEventListener("hashchange", () => attempt(openView));
// A photo manager may have changed the sidecars while the page was in the background.
addEventListener("focus", () => (shownRevision = null));
attempt(openView).then(poll);
