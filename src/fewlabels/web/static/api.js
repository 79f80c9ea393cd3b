// Talking to the server, and not giving up.
import { byId } from "./dom.js";

const TIMEOUT_MS = 20_000;
const LONGEST_WAIT_MS = 4000;

/** The server understood and said no, so asking again would not help. */
export class Refused extends Error {}

class Unreachable extends Error {}

/** A browser's storage, or a stand-in where the browser forbids it. */
export function openStorage(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {};
  }
}

let tokens = {};
let studyIdentity;

/** From now on, another study that is started at this address turns our requests away. */
export function keepToStudy(identity) {
  studyIdentity = identity;
}

/** Moves the link's token out of the address bar, where it would be seen and copied.
 *
 * A frame has only its own link's token. With a stored one, any site could frame a working page.
 */
export function keepTokenIn(storage) {
  const isFramed = window.top !== window;
  tokens = isFramed ? {} : storage;
  const take = () => {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (token) {
      tokens["fewlabels.token"] = encodeURIComponent(token);
      if (!isFramed) history.replaceState(null, "", location.pathname);
    }
  };
  take();
  addEventListener("hashchange", take);
}

function showTrouble(text) {
  const banner = byId("trouble");
  banner.hidden = !text;
  if (banner.textContent !== text) banner.textContent = text;
}

/** One try. A failure that is no refusal says nothing against the request itself. */
export async function attempt(route, body) {
  let response, reply;
  try {
    // Relative, so that a proxy may serve the page under any path.
    response = await fetch(`api/${route}`, {
      method: body ? "POST" : "GET",
      headers: {
        "Content-Type": "application/json",
        Authorization: `Bearer ${tokens["fewlabels.token"] ?? ""}`,
        ...(studyIdentity && { "Fewlabels-Study": studyIdentity }),
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(route.startsWith("results") ? 30 * TIMEOUT_MS : TIMEOUT_MS),
    });
    reply = await response.json();
  } catch {
    throw new Unreachable(response?.status === 500 ? "The server has a fault." : "Connection lost.");
  }
  if (response.ok) return reply;
  const Failure = [400, 409, 413].includes(response.status) ? Refused : Error;
  throw Object.assign(new Failure(reply.error ?? "The server has a fault."), { status: response.status });
}

/** One try of a request that the caller will repeat. `note` is added to the banner if it fails. */
export async function request(route, body, note = "") {
  let trouble = "";
  try {
    return await attempt(route, body);
  } catch (error) {
    const retrying = error instanceof Unreachable ? "Retrying…" : "";
    if (!(error instanceof Refused)) trouble = [error.message, retrying, note].filter(Boolean).join(" ");
    throw error;
  } finally {
    showTrouble(trouble);
  }
}

/** Tries until the server answers. Every route is safe to repeat. */
export async function insist(route, body, { note, repeated = body } = {}) {
  for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS), body = repeated) {
    try {
      return await request(route, body, note);
    } catch (error) {
      if (error instanceof Refused) throw error;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}
