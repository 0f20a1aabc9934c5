import { address, byId, element, percent, tagName } from "./elements.js";

let drawnTags;

export function showStatus({ photos, checked, activity, tags, can_go_back }) {
  byId("go-back").hidden = !can_go_back;
  byId("checked").textContent = `${checked.toLocaleString("en")} of ${photos.toLocaleString("en")} checked`;
  Object.assign(byId("progress"), { max: photos, value: checked });
  byId("activity").textContent = activity;
  if (JSON.stringify(tags) === drawnTags) return;
  drawnTags = JSON.stringify(tags);
  const link = ([tag, count]) =>
    element("a", { href: address("tag", tag) }, element("span", {}, tagName(tag)), element("small", {}, `${count}`));
  byId("tags").replaceChildren(...tags.map(link));
  markCurrentView();
}

export function markCurrentView() {
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === (location.hash || address("open")) ? "page" : null;
  }
}

export function showAccount(title, summary, rows = []) {
  byId("account-title").textContent = title;
  byId("account-summary").textContent = summary;
  const cells = ({ tag, examples, precision, recall, verdict }) =>
    [tag, `${examples}`, percent(precision), percent(recall), verdict].map((text) => element("td", {}, text));
  byId("account").querySelector("tbody").replaceChildren(...rows.map((row) => element("tr", {}, ...cells(row))));
  if (!byId("account").open) byId("account").showModal();
}
