export const UNREACHABLE = "d2ia review is not running. Start it again; all that was saved is on disk.";

async function answer(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (name, query = {}) => answer(`api/${name}?${new URLSearchParams(query)}`);

export const post = (name, body = {}) =>
  answer(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
