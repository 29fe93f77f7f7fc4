// Calls to the server. A refusal becomes an Error with the field that it names.

export const byId = (id) => document.getElementById(id);

/** An element whose text is never read as markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function ask(path, parameters = [], body = undefined) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const address = `${path}?${new URLSearchParams(parameters)}`;
  const response = await fetch(address, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The server does not answer. Check that hpnet serve is still running.");
  });
  if (response.ok) return response;
  const fault = (await response.json().catch(() => ({}))).detail?.[0];
  const error = new Error(fault?.msg ?? `The server failed with status ${response.status}.`);
  throw Object.assign(error, { status: response.status, field: fault?.loc.at(-1) });
}
