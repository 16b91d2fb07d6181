// Making and updating elements. Text only ever enters a page as text.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.map((child) => child ?? ""));
  return made;
}

const STATES = {
  ok: "✔ OK",
  cutting: "▶ Cutting",
  learning: "◔ Learning",
  alarm: "✖ Alarm",
  unwatched: "⊘ Not watched",
  unmonitored: "⊘ Not watched",
};

export const badge = (state) => element("span", { className: `badge ${state}` }, STATES[state]);

// Times are on the plant's clocks if its zone is set, and else on the browser's. Where the two
// differ, each names its zone.
const { zone, zoneIsSet } = document.body.dataset;
const timeZone = zoneIsSet === undefined ? undefined : zone;
const clockIn = (timeZone, more) => new Intl.DateTimeFormat([], { timeZone, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", ...more });
const [CLOCK, ZONED] = [clockIn(timeZone), clockIn(timeZone, { timeZoneName: "short" })];
const DATE = new Intl.DateTimeFormat([], { timeZone, dateStyle: "medium" });
const loaded = new Date();
const abroad = clockIn(zone).format(loaded) !== clockIn(undefined).format(loaded);

export function localTime(text, inFull = false) {
  const time = new Date(text);
  const clock = (inFull || abroad ? ZONED : CLOCK).format(time);
  return !inFull && DATE.format(time) === DATE.format(new Date()) ? clock : `${DATE.format(time)} ${clock}`;
}

// Change only what differs, so that focus, typing and a finger on a button survive an update.
// An element with data-own is filled by a script, and stays until that attribute changes.
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const same =
    old instanceof Element &&
    old.nodeName === fresh.nodeName &&
    old.id === fresh.id &&
    old.dataset.own === fresh.dataset.own &&
    // What is being pressed must never turn into a way to something else.
    ["href", "data-post", "data-body"].every((name) => old.getAttribute(name) === fresh.getAttribute(name));
  if (!same) return old.replaceWith(fresh);
  if (old.dataset.own) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, index) => (before[index] ? morph(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

// The answer of the API, or an Error with its message.
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the server did not answer");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `the server answered ${response.status}`);
  return answer;
}

export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));

// A form's fields, without the empty ones.
export function fieldsOf(form) {
  const data = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File ? value.name : value) data.append(name, value);
  }
  return data;
}

export const note = (...text) => element("p", {}, ...text);
export const link = (page, id, text) => element("a", { href: `/${page}?${new URLSearchParams({ id })}` }, text);

// On a narrow screen each row is a card, in which a number gets its column's title.
export function table(header, rows) {
  const cell = (content, column) => {
    const made = element("td", {}, content);
    if (/^[\d.]+$/.test(content ?? "")) made.dataset.label = header[column];
    return made;
  };
  const head = element("thead", {}, element("tr", {}, ...header.map((title) => element("th", {}, title))));
  const body = element("tbody", {}, ...rows.map((cells) => element("tr", {}, ...cells.map(cell))));
  return rows.length ? element("div", { className: "scroll" }, element("table", { className: "stack" }, head, body)) : "";
}
