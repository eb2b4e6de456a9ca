// Keeps a page up to date from its one event stream. See control_plane/pages/live.py.

import { element, toast } from "./api.js";
import { localiseTimes } from "./page.js";

const FOCUSABLE = "a[href], button, input, summary, [tabindex]";
const events = document.querySelector("#events[data-after]");
const waiting = new Map();
const composer = document.querySelector(".composer");
let source, warning, pressed, ended;

function connect() {
  if (ended) return;
  const url = new URL(location);
  url.searchParams.set("live", "1");
  if (events) url.searchParams.set("after", events.dataset.after);
  source = new EventSource(url);
  source.onopen = () => warning?.remove();
  source.onmessage = receive;
  source.addEventListener("gone", end);
  // The browser gives up by itself after an error page, such as a proxy's.
  source.onerror = async () => {
    const refused = source.readyState === EventSource.CLOSED;
    source.close();
    if (refused && (await isGone())) return end();
    if (!warning?.isConnected) warning = toast(element("p", "working", "The connection is lost. Trying again"));
    setTimeout(() => document.hidden || source.readyState !== EventSource.CLOSED || connect(), 1000);
  };
}

// An event source does not say why it was refused.
async function isGone() {
  const reply = await fetch(location, { redirect: "manual" }).catch(() => ({}));
  return reply.type === "opaqueredirect" || reply.status === 404;
}

function end() {
  ended = true;
  source.close();
  toast(element("p", "", "This page no longer updates: it was deleted, is no longer shared, or you are signed out."));
}

function receive(message) {
  const update = JSON.parse(message.data);
  for (const [id, html] of Object.entries(update.blocks)) waiting.set(id, html);
  redraw();
  if (events && update.events) {
    const following = events.getBoundingClientRect().bottom < innerHeight + 40 && composer;
    events.insertAdjacentHTML("beforeend", update.events);
    events.dataset.after = message.lastEventId;
    if (following) following.scrollIntoView({ block: "nearest" });
  }
}

// A block waits while someone is in the middle of using it.
function redraw() {
  for (const [id, html] of waiting) {
    const block = document.getElementById(id);
    if (block?.contains(pressed) || block?.querySelector(":popover-open, input:focus")) continue;
    waiting.delete(id);
    if (block) replace(block, html);
  }
}

function replace(block, html) {
  const fresh = block.cloneNode();
  fresh.innerHTML = html;
  localiseTimes(fresh);
  for (const open of block.querySelectorAll("details[id][open]")) fresh.querySelector(`#${open.id}`)?.setAttribute("open", "");
  if (fresh.isEqualNode(block)) return;
  const focused = block.contains(document.activeElement) && [...block.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  block.replaceChildren(...fresh.childNodes);
  if (focused !== false) block.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}

addEventListener("pointerdown", ({ target }) => (pressed = target));
for (const release of ["pointerup", "pointercancel"]) addEventListener(release, () => setTimeout(() => (pressed = null)));
setInterval(redraw, 500);

// A browser keeps six connections to a server, so a tab that nobody looks at gives its own back.
document.addEventListener("visibilitychange", () => {
  source?.close();
  if (!document.hidden) connect();
});
// A conversation opens at its end.
if (events && !location.hash && !document.querySelector("#preview")) composer?.scrollIntoView({ block: "nearest" });
addEventListener("beforeunload", () => source && (source.onerror = null));
if (!document.hidden) connect();
