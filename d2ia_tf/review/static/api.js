export class Unreachable extends Error {
  constructor() {
    super("d2ia review is not running. Start it again, and keep this tab open: it sends what is not saved yet.");
  }
}

async function answer(url, options) {
  const [response, text] = await fetch(url, options)
    .then(async (response) => [response, await response.text()])
    .catch(() => {
      throw new Unreachable();
    });
  if (!response.ok) throw new Error(text);
  return JSON.parse(text);
}

export const get = (name, query = {}) => answer(`api/${name}?${new URLSearchParams(query)}`);

export const post = (name, body = {}) =>
  answer(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
