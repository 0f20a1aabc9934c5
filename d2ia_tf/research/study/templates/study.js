"use strict";
const { study, kind, format } = document.body.dataset;
const byId = (id) => document.getElementById(id);
const questions = [...document.querySelectorAll(".question")];
const end = questions.length;

// Private windows and full disks refuse storage. The sitting then goes on in memory, under a warning.
const inMemory = new Map();

function remember(key, value) {
  try {
    localStorage.setItem(`d2ia/${study}/${key}`, JSON.stringify(value));
    inMemory.delete(key);
  } catch {
    inMemory.set(key, value);
    byId("unsaved").hidden = false;
  }
}

function recall(key) {
  if (inMemory.has(key)) return inMemory.get(key);
  try {
    return JSON.parse(localStorage.getItem(`d2ia/${study}/${key}`));
  } catch {
    return null;
  }
}

let rater = recall("rater");
let place = 0;
const trail = []; // the images that were left, so that Back returns to the one seen last

// Read afresh each time, so that a second tab adds to the first one's answers and does not replace them.
const progressKey = () => `progress/${rater.toLowerCase()}`;
const progress = () => recall(progressKey()) ?? { place: 0, choices: {} };

function goTo(next, choices = progress().choices) {
  place = Math.max(0, Math.min(next, end));
  remember(progressKey(), { place, choices });
  questions.forEach((question, index) => (question.hidden = index !== place));
  for (const button of questions[place]?.querySelectorAll(".choice") ?? []) {
    button.setAttribute("aria-pressed", button.value === choices[place]);
  }
  const answered = Object.keys(choices).length;
  byId("progress").value = answered;
  byId("place").textContent = place < end ? `Image ${place + 1} of ${end}` : "End";
  byId("summary").textContent = `You answered ${answered} of ${end}`;
  byId("end").hidden = place < end;
  byId("resume").hidden = answered === end;
  byId("back").disabled = place === 0 && trail.length === 0;
  byId("skip").disabled = place === end;
}

function goOn(next, choices) {
  if (next !== place) trail.push(place);
  goTo(next, choices);
}

function firstUnanswered(from, choices = progress().choices) {
  while (from < end && from in choices) from++;
  return from;
}

function choose(side) {
  if (place === end) return;
  const choices = { ...progress().choices, [place]: side };
  goOn(firstUnanswered(place + 1, choices), choices);
}

function download() {
  const answers = Object.entries(progress().choices).map(([index, choice]) => ({ question: +index + 1, choice }));
  const text = JSON.stringify({ kind, format: +format, study, rater, answers }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
  link.download = `answers-${study.slice(0, 6)}-${rater.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
  link.click();
}

function seat(name) {
  rater = name;
  trail.length = 0;
  remember("rater", name);
  byId("welcome").hidden = Boolean(name);
  byId("sitting").hidden = !name;
  byId("rater").textContent = name;
  byId("name").value = "";
  if (name) goTo(progress().place);
  else byId("name").focus();
}

const actions = {
  back: () => goTo(trail.pop() ?? place - 1),
  // From an answered image it steps by one, so that a rater can page through their answers.
  skip: () => place < end && goOn(place in progress().choices ? place + 1 : firstUnanswered(place + 1)),
  resume: () => goOn(firstUnanswered(0)),
  leave: () => seat(null),
  finish: download,
  download,
};
const keys = {
  arrowleft: () => choose("left"),
  arrowright: () => choose("right"),
  backspace: actions.back,
  s: actions.skip,
  d: download,
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const button of document.querySelectorAll(".choice")) {
  // The second click of a double click would land on the next image's set.
  button.addEventListener("click", (event) => event.detail < 2 && choose(button.value));
}
byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  seat(byId("name").value.trim());
});
document.addEventListener("keydown", (event) => {
  const action = keys[event.key?.toLowerCase()];
  if (!rater || !action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) action(); // A held key would answer images that nobody looked at.
});
seat(rater);
