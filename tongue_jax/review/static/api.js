// Requests to the server.

export class ServerError extends Error {
  /** `status` is 0 when the server did not answer. */
  constructor(message, status, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }
}

export const address = (route, query = {}) => `api/${route}?${new URLSearchParams(query)}`;

async function request(route, query, options) {
  let response;
  try {
    response = await fetch(address(route, query), options);
  } catch {
    throw new ServerError("The server does not answer. Start tongue-jax review again.", 0);
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ServerError(body.error ?? `The server failed (${response.status}).`, response.status, body);
}

export const get = async (route, query) => (await request(route, query)).json();
export const getBlob = async (route, query) => (await request(route, query)).blob();
export const getPicture = async (route, query) => createImageBitmap(await getBlob(route, query));

export async function post(route, query, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(route, query, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
