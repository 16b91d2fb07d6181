// The form for traces: pick each column's role from the first file's own, and ask before teaching.

import { element, fieldsOf, request, table } from "./dom.js";

const form = document.querySelector("#traces form");
const panel = document.getElementById("columns");
const summary = panel.querySelector("summary");
const { machine, tool, material, traces, map, period, time_unit: unit, whole_life: wholeLife } = form.elements;
const [WIDTH, HEIGHT] = [160, 32];
// By role. What a person has picked for these files is never replaced by what is remembered.
let picks = {};
let touched = false;
let reading = Promise.resolve();
let asked = 0;

// One at a time, as the server takes few uploads at once. Only the newest answer is shown.
function read() {
  const number = ++asked;
  panel.hidden = !traces.files.length;
  if (panel.hidden) return;
  form.classList.add("reading");
  summary.textContent = `Reading ${traces.files[0].name}…`;
  reading = reading.then(async () => {
    if (number !== asked) return;
    const body = new FormData();
    for (const [name, value] of fieldsOf(form)) {
      if (["machine", "map", "time_unit", "period"].includes(name)) body.append(name, value);
    }
    body.append("trace", traces.files[0]);
    body.append("recall", !touched);
    const answer = await request("/api/uploads/columns", { method: "POST", body }).catch((error) => error);
    if (number !== asked) return;
    form.classList.remove("reading");
    if (answer instanceof Error) {
      summary.textContent = `✖ ${answer.message}`;
      document.getElementById("picks").replaceChildren();
    } else show(answer);
  });
}

function setPicks(chosen) {
  picks = chosen;
  map.value = Object.entries(picks).map(([role, key]) => `${role}=${key}`).join("\n");
}

function show({ file, rows, columns, choice, recalled, period_s: periodS, problem }) {
  setPicks(choice.map);
  if (recalled) [unit.value, period.value] = [choice.time_unit ?? "", choice.period];
  const how = recalled && map.value ? ", with its columns as they were picked last time" : "";
  summary.textContent = problem
    ? `▲ ${file} cannot be watched yet: ${problem}. Pick each column's role.`
    : `✔ ${file} can be watched${how}: ${rows.toLocaleString()} samples, ${+(1000 * periodS).toPrecision(3)} ms apart.`;
  panel.open ||= Boolean(problem);
  const focused = document.activeElement.ariaLabel;
  const lines = columns.map((each) => [element("b", { className: "name" }, each.name), roleOf(each), outline(each.outline), ends(each)]);
  document.getElementById("picks").replaceChildren(table(["Column", "Role", "Preview", "First and last"], lines));
  [...panel.querySelectorAll("#picks select")].find((each) => each.ariaLabel === focused)?.focus();
}

function roleOf({ name, key, role }) {
  const select = panel.querySelector("template").content.firstElementChild.cloneNode(true);
  select.ariaLabel = `Role of ${name}`;
  select.value = role ?? "";
  select.onchange = () => {
    const others = Object.fromEntries(Object.entries(picks).filter(([, picked]) => picked !== key));
    setPicks(select.value ? { ...others, [select.value]: key } : others);
  };
  return select;
}

function ends({ first, last }) {
  const short = (value) => (typeof value === "number" ? +value.toPrecision(6) : String(value ?? "–").slice(0, 30));
  return `${short(first)} … ${short(last)}`;
}

function outline(values) {
  if (values.length < 2) return "";
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const height = (value) => (high > low ? (value - low) / (high - low) : 0.5);
  line.setAttribute("points", values.map((value, at) => `${(WIDTH * at) / (values.length - 1)},${HEIGHT * (1 - height(value))}`).join(" "));
  svg.setAttribute("viewBox", `0 -2 ${WIDTH} ${HEIGHT + 4}`);
  svg.classList.add("outline");
  svg.append(line);
  return svg;
}

function question() {
  const name = machine.value.trim();
  const known = [...machine.list.options].some((option) => option.value === name);
  const named = [tool.value.trim() && `tool ${tool.value}`, material.value.trim() && `material ${material.value}`].filter(Boolean);
  const what = traces.files.length === 1 ? traces.files[0].name : `these ${traces.files.length} files`;
  return [
    `Teach ${name} ${what}${named.length ? `, with ${named.join(" and ")}` : ""}?`,
    wholeLife.checked && `They are a whole life: ${traces.files[0].name} is the new edge, and ${[...traces.files].at(-1).name} the worn one.`,
    "Every cut is taken as good, and the machine's limits change at once.",
    known ? "" : `The plant has no machine ${name} yet, so this adds one.`,
  ].filter(Boolean).join("\n");
}

// Browsers give files in any order. Here 9 comes before 10.
function sortByName() {
  const sorted = new DataTransfer();
  const files = [...traces.files].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  for (const file of files) sorted.items.add(file);
  traces.files = sorted.files;
}

form.addEventListener("change", ({ target }) => {
  if (target === traces) sortByName();
  if (target === traces) touched = false;
  else if (panel.contains(target)) touched = true;
  else if (target !== machine) return;
  // It was of other files, or of these as they were read before.
  if (target !== machine) document.getElementById("outcome").replaceChildren();
  read();
});

// The console's own handler, which asks and sends, comes after this one.
form.addEventListener("submit", (event) => {
  document.getElementById("teach").dataset.confirm = question();
  if (!form.classList.contains("reading")) return;
  // The columns may be about to change to those that are remembered.
  event.preventDefault();
  event.stopPropagation();
  reading.then(() => form.requestSubmit(event.submitter));
});
