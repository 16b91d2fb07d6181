// What a check gave: each file's verdict and, for one file at a time, its cuts with their charts.

import { drawCurve } from "./charts.js";
import { badge, element, link, note, request, table } from "./dom.js";

const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const stateOf = (cut) => (cut.coverage === "watched" ? cut.verdict : cut.coverage);
// The first alarm; else the first that was not watched; else the first.
const mostTelling = (things) => Math.max(0, ["alarm", "unmonitored"].map((verdict) => things.findIndex((each) => each.verdict === verdict)).find((at) => at >= 0) ?? 0);

// `sent` are the fields that gave these `files`.
export function checked(files, sent) {
  const detail = element("section", { id: "checked" });
  let wanted;

  async function open(index) {
    wanted = index;
    const body = new FormData();
    for (const [name, value] of sent) if (!["traces", "remember"].includes(name)) body.append(name, value);
    body.append("traces", sent.getAll("traces")[index]);
    body.append("charts", "true");
    detail.replaceChildren(note(`Drawing ${files[index].file}…`));
    try {
      const [file] = await request("/api/uploads/check", { method: "POST", body });
      if (wanted === index) showCuts(detail, file);
    } catch (error) {
      if (wanted === index) detail.replaceChildren(note(`⊘ No plot: ${error.message}`));
    }
  }

  const rows = files.map((each, index) => [
    each.file,
    badge(each.verdict),
    each.cuts.length,
    why(each),
    each.cuts.length && files.length > 1 ? button("Plot", () => open(index).then(() => detail.scrollIntoView())) : "",
  ]);
  if (files[mostTelling(files)].cuts.length) open(mostTelling(files));
  return [table(["File", "Verdict", "Cuts", "Why", ""], rows), detail];
}

function why({ alarms, cuts }) {
  const several = [...alarms, ...cuts].some((each) => each.channel > 1);
  const told = ({ channel }, text) => text && (several ? `channel ${channel}: ${text}` : text);
  const reasons = [...alarms.map((each) => told(each, each.message)), ...cuts.map((each) => told(each, each.reason))];
  return cuts.length + alarms.length ? [...new Set(reasons.filter(Boolean))].join("; ") : "no cut was found";
}

function showCuts(detail, { file, cuts, charts }) {
  const caption = element("p", { className: "caption" });
  const plot = element("div", { className: "plot" });
  const show = (index) => {
    const cut = cuts[index];
    caption.replaceChildren(`Cut ${index + 1} of ${cuts.length}: `, badge(stateOf(cut)), ` ${cut.reason ?? ""}`, note(origin(cut)));
    return drawCurve(plot, charts[index]);
  };
  const rows = cuts.map((cut, index) => [
    button(`Cut ${index + 1}`, () => show(index).then(() => detail.scrollIntoView())),
    `at ${cut.start_s.toFixed(1)} s`,
    cut.tool,
    badge(stateOf(cut)),
    origin(cut),
  ]);
  detail.replaceChildren(
    element("h3", { className: "name" }, file),
    element("div", { className: "chart" }, caption, plot),
    cuts.length > 1 ? table(["", "When", "Tool", "Verdict", "Limits"], rows) : "",
  );
  show(mostTelling(cuts));
}

function origin({ watch, machine, operation, source_machines: sources, limit_versions: versions }) {
  const lenders = [...new Set(sources)].join(", ");
  const numbers = `version ${versions.join(", ")}`;
  const words = {
    own: [`Judged by ${machine}'s own limits, `, operation ? link("operation", operation, numbers) : numbers],
    borrowed: [`Judged by limits borrowed from ${lenders}, ${numbers}`],
    scaled: [`Judged by limits scaled from another cut on ${lenders}, ${numbers}`],
    breakage: ["No limits: only a breakage or a collision would show"],
  };
  return element("span", {}, ...(words[watch] ?? ["No limits"]));
}
