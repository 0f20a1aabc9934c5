import { address, asked, byId, element, percent, tagName } from "./elements.js";

let drawnTags;

export function showStatus({ photos, counts, activity, tags, can_go_back }) {
  const number = (count) => count.toLocaleString("en");
  byId("go-back").hidden = !can_go_back;
  byId("checked").textContent = `${number(counts.checked)} of ${number(photos)} checked`;
  Object.assign(byId("progress"), { max: photos, value: counts.checked });
  for (const [view, count] of Object.entries({ ...counts, all: photos })) {
    document.querySelector(`[data-view=${view}] small`).textContent = number(count);
  }
  byId("activity").textContent = activity;
  // The list stays as it is under the pointer, or a click would land on another tag.
  if (JSON.stringify(tags) === drawnTags || byId("tags").matches(":hover:active")) return;
  drawnTags = JSON.stringify(tags);
  const link = ([tag, count]) => {
    const made = element("a", {}, element("span", {}, tagName(tag)), element("small", {}, number(count)));
    Object.assign(made.dataset, { view: "tag", text: tag });
    return made;
  };
  byId("tags").replaceChildren(...tags.map(link));
  markCurrentView();
}

export function markCurrentView() {
  const { view, text, folder } = asked();
  byId("folder").value = folder;
  for (const link of document.querySelectorAll("nav a")) {
    link.href = address(link.dataset.view, link.dataset.text);
    link.ariaCurrent = link.hash === address(view, text) ? "page" : null;
  }
}

// It takes neither the focus nor any room among the photos.
export function showAccount(title, summary, rows = []) {
  byId("account-title").textContent = title;
  byId("account-summary").textContent = summary;
  const cells = ({ tag, examples, precision, recall, verdict }) =>
    [tag, `${examples}`, percent(precision), percent(recall), verdict].map((text) => element("td", {}, text));
  byId("account").querySelector("tbody").replaceChildren(...rows.map((row) => element("tr", {}, ...cells(row))));
  byId("account").querySelector("details").hidden = rows.length === 0;
  byId("account").hidden = false;
}

// Each kind of trouble is shown until that kind is over.
const troubles = new Map();

export function report(kind, message) {
  if (kind) troubles.set(kind, message);
  else troubles.clear();
  const text = [...new Set(troubles.values())].filter(Boolean).join("\n");
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}
