// What the keys and buttons do.
import { Adding } from "./adding.js";
import { get, post, Unreachable } from "./api.js";
import { complete, unfinished } from "./completion.js";
import { Decisions } from "./decisions.js";
import { address, asked, byId, counted } from "./elements.js";
import { Grid } from "./grid.js";
import { isMeant } from "./pace.js";
import { Picking } from "./picking.js";
import { markCurrentView, report, showAccount, showStatus } from "./status.js";

const POLL_MILLISECONDS = 700;
const actions = {
  toggle: (event, card, chip, verdict) => isMeant(event, "chip") && toggle(card, chip, verdict),
  decideRest: (...how) => attempt(() => decideRest(...how)),
  add: (card) => adding.open(card),
  select: (card) => grid.select(card),
  pick: (card, isRange) => picking.pick(card, isRange),
  enlarge: () => (grid.enlarged = !grid.enlarged),
};
const grid = new Grid(actions, () => {
  adding.moveOut();
  picking.draw();
  mark(decisions.pending);
});
const decisions = new Decisions(
  () => attempt(refresh),
  (message) => report("saving", message),
);
const adding = new Adding(grid, (photo, tags) => decide(tags.map((tag) => [photo, tag]), "accepted"));
const picking = new Picking(grid, (step) => decisions.make(step));
let status = null;
let shownRevision = null;
let shownSent = 0;
let sentBeforeView = 0;
let openings = 0;

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    report(error instanceof Unreachable ? "server" : "request", error.message);
  }
}

const cardOf = (id) => grid.cards.find((card) => card.id === id);

function mark(changes) {
  for (const { photo, tag, verdict, if_open } of changes) if (if_open === undefined) cardOf(photo)?.mark(tag, verdict);
}

// `pairs` are [photo, tag].
function decide(pairs, verdict) {
  if (pairs.length === 0) return;
  const changes = pairs.map(([{ id }, tag]) => ({ photo: id, tag, verdict }));
  const inverse = changes.map((change) => ({ ...change, verdict: cardOf(change.photo)?.verdictOn(change.tag) ?? "open" }));
  const [photos, tags] = [0, 1].map((part) => [...new Set(pairs.map((pair) => pair[part]))]);
  const where = photos.length === 1 ? photos[0].name : counted(photos.length, "photo");
  mark(changes);
  decisions.make({ changes, inverse, text: `${verdict === "open" ? "took back" : verdict} ${tags.join(", ")} on ${where}` });
}

// No one suggested a tag that was typed, so there is nothing to reject: it is just taken back.
function toggle(card, chip, verdict) {
  const takesBack = chip.verdict === verdict || (chip.typed && chip.verdict === "accepted");
  decide([[card.photo, chip.tag]], takesBack ? "open" : verdict);
}

function toggleNumber(event, number) {
  const card = grid.current;
  const chip = isMeant(event, "number", Boolean(card)) && card.chips[number - 1];
  if (chip && card.seenBy(event).includes(chip)) toggle(card, chip, event.shiftKey ? "rejected" : "accepted");
}

const openOf = (card, event) =>
  card
    .seenBy(event)
    .filter((chip) => chip.verdict === "open")
    .map((chip) => [card.photo, chip.tag]);

function decideRest(event, verdict, card = grid.current) {
  if (!isMeant(event, `rest ${verdict}`, Boolean(card) && !grid.isLoading)) return;
  // In a view of one tag, the keys also change one's mind.
  const own = card.seenBy(event).filter((chip) => chip.tag === grid.only && chip.verdict !== verdict);
  decide(grid.only ? own.map((chip) => [card.photo, chip.tag]) : openOf(card, event), verdict);
  grid.select(card);
  return grid.move(1);
}

function decidePage(event, verdict) {
  if (!isMeant(event, `page ${verdict}`, Boolean(grid.current))) return;
  decide(grid.cards.flatMap((card) => openOf(card, event)), verdict);
  return grid.turnPage(1);
}

function show(changes) {
  mark(changes);
  if (changes.length > 0) return grid.reveal(changes[0].photo);
}

function nextTag() {
  const tags = status?.tags.map(([tag]) => tag).filter((tag) => tag !== grid.only) ?? [];
  const passed = JSON.parse(sessionStorage.getItem("passed") ?? "[]").concat(grid.only ?? []);
  const unseen = tags.find((tag) => !passed.includes(tag));
  sessionStorage.setItem("passed", JSON.stringify(unseen ? passed : []));
  if (tags.length > 0) go("tag", unseen ?? tags[0]);
}

async function learn() {
  showAccount("Learning…", "From your decisions and your keywords. You can go on checking meanwhile.");
  await decisions.saved;
  await post("learn").catch((error) => showAccount("Nothing was learned", error.message));
}

async function openView() {
  const opening = ++openings;
  sentBeforeView = decisions.sent;
  report("request", "");
  markCurrentView();
  picking.clear();
  // A view is made from what is on disk. Until then, no photo of the old one is under the keys.
  grid.select(null);
  await decisions.saved;
  if (opening === openings) await grid.open(asked());
}

function go(view, text, folder) {
  grid.focus();
  history.pushState(null, "", address(view, text, folder));
  attempt(openView);
}

async function refresh() {
  const [before, sent] = [status, decisions.sent];
  const wasSaved = decisions.unsaved === 0;
  const now = (status = await get("status"));
  showStatus(now);
  report("server", "");
  if (now.error !== before?.error) report("model", now.error);
  if (before && now.lesson && now.lesson.id !== before.lesson?.id) {
    showAccount(now.lesson.title, now.lesson.summary, now.lesson.tags);
  }
  // A view that is still filling is fetched again only while it shows nothing, or once it is complete and unused.
  const isUnused = decisions.sent === sentBeforeView && grid.place === 0 && !unfinished && byId("picked").hidden;
  if (grid.partial && now.revision !== shownRevision && (grid.ids.length === 0 || (!now.waiting && isUnused))) {
    shownRevision = now.revision;
    return openView();
  }
  if (wasSaved && (now.revision !== shownRevision || sent !== shownSent)) {
    await grid.refresh(() => decisions.sent !== sent);
    [shownRevision, shownSent] = [now.revision, sent];
  }
}

async function poll() {
  if (!document.hidden) await attempt(refresh);
  setTimeout(poll, POLL_MILLISECONDS);
}

function dismiss() {
  if (grid.enlarged) grid.enlarged = false;
  else if (byId("account").hidden && byId("trouble").hidden) picking.clear();
  byId("account").hidden = true;
  report(null);
}

const undo = () => show(decisions.undo());
const redo = () => show(decisions.redo());
const KEYS = {
  enter: (event) => (event.shiftKey && grid.only ? decidePage : decideRest)(event, "accepted"),
  x: (event) => (event.shiftKey && grid.only ? decidePage : decideRest)(event, "rejected"),
  a: () => (byId("picked").hidden ? adding.open(grid.current) : byId("bulk").select()),
  s: (event) => grid.current && picking.pick(grid.current, event.shiftKey),
  m: () => grid.current && go("like", grid.current.id),
  u: (event) => (event.shiftKey ? redo() : undo()),
  l: learn,
  t: nextTag,
  "/": () => byId("search").select(),
  " ": actions.enlarge,
  escape: dismiss,
  arrowleft: () => grid.move(-1),
  arrowright: () => grid.move(1),
  arrowup: () => grid.moveRows(-1),
  arrowdown: () => grid.moveRows(1),
  pageup: () => grid.turnPage(-1),
  pagedown: () => grid.turnPage(1),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return { z: event.shiftKey ? redo : undo, y: redo }[key];
  const isOnAControl = event.target.closest("header, nav, .heading, .pager, #picked, #account");
  if (event.altKey || (["enter", " "].includes(key) && isOnAControl)) return null;
  // A key that is held down must not decide on photos that no one has seen.
  if (event.repeat && !key.startsWith("arrow")) return Object.hasOwn(KEYS, key) ? () => {} : null;
  if (Object.hasOwn(KEYS, key)) return KEYS[key];
  // By the key's place, since Shift changes its character, and some layouts need Shift for any digit.
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  return digit && (() => toggleNumber(event, digit));
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox]), select")) {
    // The Enter that ends a search may be pressed twice, and the second would fall on its first photo.
    if (event.key === "Enter") isMeant(event, "rest accepted");
  } else if (unfinished) {
    unfinished.input.focus();
    unfinished.onKey(event);
  } else {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    attempt(() => action(event));
  }
});

complete(byId("search"), {
  more: (text) => [{ text, note: "photos that look like this", view: "phrase" }],
  choose: (text, option) => go(option?.view ?? "search", text),
  leave: () => grid.focus(),
});
byId("folder").addEventListener("change", () => go(asked().view, asked().text, byId("folder").value));

const BUTTONS = {
  "#undo": undo,
  "#redo": redo,
  "#learn": learn,
  "#go-back": (event) => event.detail < 2 && post("go-back"),
  "#dismiss": () => (byId("account").hidden = true),
  "#accept-page": (event) => decidePage(event, "accepted"),
  "#reject-page": (event) => decidePage(event, "rejected"),
  ".previous": () => grid.turnPage(-1),
  ".next": () => grid.turnPage(1),
};
for (const [selector, action] of Object.entries(BUTTONS)) {
  for (const button of document.querySelectorAll(selector)) {
    button.addEventListener("click", (event) => {
      grid.focus();
      attempt(() => action(event));
    });
  }
}
addEventListener("hashchange", () => {
  byId("account").hidden = true;
  attempt(openView);
});
// A photo manager may have changed the sidecars while the page was in the background.
addEventListener("focus", () => (shownRevision = null));
attempt(openView);
poll();
