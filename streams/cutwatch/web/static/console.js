// Keep the page current, say when it is not, and send its buttons and forms to the API.

import { startCharts } from "./charts.js";
import { element, fieldsOf, localTime, morph, request, sleep } from "./dom.js";
import { RESULTS } from "./results.js";

const PATIENCE_S = 4;
const NOTICE_S = 8;
// A second tap comes within this time, when another button may have moved under the finger.
const DOUBLE_TAP_S = 0.5;
const every = Number(document.body.dataset.refreshS);
const [stale, notice] = ["stale", "notice"].map((id) => document.getElementById(id));
let updated = Date.now();
let noticeTimer;

function localise(page) {
  for (const time of page.querySelectorAll("time")) time.textContent = localTime(time.dateTime, "inFull" in time.dataset);
}

async function refresh() {
  const asked = Date.now();
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (response.redirected) return location.reload();
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // Someone else has signed in, in another tab.
  if (page.body.dataset.account !== document.body.dataset.account) return location.reload();
  if (!every || asked < updated) return;
  localise(page);
  morph(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
  updated = asked;
  startCharts();
  showAge();
}

function showAge() {
  if (!every) return;
  const old = Date.now() - updated > 1000 * (2 * every + PATIENCE_S);
  const text = `▲ This page is stale: nothing since ${localTime(updated)}. Trying again.`;
  if (old && stale.textContent !== text) stale.textContent = text;
  stale.hidden = !old;
  document.body.classList.toggle("stale", old);
  document.getElementById("updated").textContent = `Updated ${localTime(updated)}`;
}

// Without `seconds` it stays until it is clicked away or the next one comes.
function tell(text, { failed = false, seconds, undo } = {}) {
  const onclick = () => once(() => takeBack(undo));
  notice.replaceChildren(text, undo ? element("button", { type: "button", onclick }, "Undo") : "");
  notice.classList.toggle("failed", failed);
  notice.hidden = false;
  clearTimeout(noticeTimer);
  if (seconds) noticeTimer = setTimeout(() => (notice.hidden = true), 1000 * seconds);
}

const asJson = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});
const confirmed = (button) => !button.dataset.confirm || confirm(button.dataset.confirm);

// Do one thing at a time, and then show what it changed.
async function once(work) {
  const { classList } = document.body;
  if (classList.contains("busy")) return;
  classList.add("busy");
  const pause = sleep(DOUBLE_TAP_S);
  await work().catch((error) => tell(`✖ Not done: ${error.message}`, { failed: true, seconds: 3 * NOTICE_S }));
  await Promise.all([pause, Promise.race([refresh().catch(showAge), sleep(PATIENCE_S)])]);
  classList.remove("busy");
}

async function takeBack(addresses) {
  const who = sessionStorage.getItem("who");
  for (const address of addresses) await request(address, asJson({ who }));
  tell("✔ Undone.", { seconds: NOTICE_S });
}

async function press(button) {
  const remark = button.closest("[data-with]") && document.getElementById("remark");
  // A button that submits its form sends that form's fields too. A ticked box adds to a list.
  const form = button.type === "submit" ? button.form : null;
  const asked = [form, ...(remark?.querySelectorAll("input") ?? [])];
  if (asked.some((each) => each && !each.reportValidity()) || !confirmed(button)) return;
  const body = JSON.parse(button.dataset.body);
  for (const [name, value] of form ? new FormData(form) : []) {
    body[name] = Array.isArray(body[name]) ? [...body[name], value] : value;
  }
  for (const input of remark?.querySelectorAll("input") ?? []) {
    if (input.value.trim()) body[input.name] = input.value.trim();
  }
  const answer = await request(button.dataset.post, asJson(body));
  if (body.who) sessionStorage.setItem("who", body.who);
  if (remark) remark.querySelector("[name=why]").value = "";
  const { done, undo, then } = button.dataset;
  if (then) {
    // This page is gone, so the next one tells of it.
    sessionStorage.setItem("notice", answer.message);
    return location.assign(then);
  }
  // A message may say that nothing was changed, so it gets no tick, and time to be read.
  if (answer.message && !done) tell(answer.message);
  else tell(`✔ ${done ?? "Done."}`, { seconds: (undo ? 3 : 1) * NOTICE_S, undo: undo && JSON.parse(undo) });
}

async function submit(form, button) {
  if (!confirmed(button)) return;
  const data = fieldsOf(form);
  const result = document.getElementById(form.dataset.result);
  result.replaceChildren("Working…");
  try {
    const answer = await (form.enctype === "multipart/form-data"
      ? request(button.formAction, { method: "POST", body: data })
      : button.formMethod === "get"
        ? request(`${button.formAction}?${new URLSearchParams(data)}`)
        : request(button.formAction, asJson(Object.fromEntries(data))));
    result.replaceChildren(...(RESULTS[button.dataset.show]?.(answer, data) ?? [answer.message ?? "✔ Done."]));
  } catch (error) {
    result.replaceChildren(`✖ Not done: ${error.message}`);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-post]");
  if (button) once(() => press(button));
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.result) return;
  event.preventDefault();
  once(() => submit(event.target, event.submitter));
});

notice.addEventListener("click", () => (notice.hidden = true));

localise(document);
startCharts();
for (const who of document.querySelectorAll("[name=who]")) who.value = sessionStorage.getItem("who") ?? "";
if (sessionStorage.getItem("notice")) tell(sessionStorage.getItem("notice"));
sessionStorage.removeItem("notice");
if (document.body.dataset.account) {
  document.addEventListener("visibilitychange", () => document.hidden || refresh().catch(showAge));
}
if (every) {
  showAge();
  setInterval(showAge, 1000);
  for (;;) {
    await sleep(every);
    await refresh().catch(showAge);
  }
}
