// A cut between its limits. plotly.js reads markup in its labels, so none holds a user's text.

import { badge, element, request, sleep } from "./dom.js";

const LIVE_S = 0.25;
const RETRY_S = 3;
const QUIET_S = 3;
const [INK, FAINT, LIMIT, ALARM] = ["#17202a", "#b9c2cb", "#0b57a4", "#b71c1c"];
const started = new WeakSet();
let library;

export function startCharts() {
  for (const chart of document.querySelectorAll(".chart:is([data-curve], [data-live])")) {
    if (started.has(chart)) continue;
    started.add(chart);
    loadLibrary();
    follow(chart);
  }
}

function loadLibrary() {
  return (library ??= new Promise((onload, onerror) => {
    document.head.append(element("script", { src: "/static/plotly.js", onload, onerror }));
  }));
}

// For a curve that the page has already.
export async function drawCurve(plot, curve) {
  await loadLibrary();
  return draw(plot, curve, null, false);
}

async function follow(chart) {
  const caption = element("p", { className: "caption" }, "Loading…");
  const plot = element("div", { className: "plot" });
  chart.append(caption, plot);
  const { live, curve } = chart.dataset;
  while (chart.isConnected) {
    try {
      if (live && document.hidden) {
        await sleep(LIVE_S);
        continue;
      }
      const answer = await request(live ?? curve, { signal: AbortSignal.timeout(live ? 5000 : 60_000) });
      await library;
      chart.classList.toggle("stale", Boolean(live) && (answer.quiet_s ?? QUIET_S) >= QUIET_S);
      caption.replaceChildren(...(live ? liveCaption(answer) : archivedCaption(answer, curve)));
      const cut = live ? answer.cut : answer;
      // An empty plot has no height, and plotly.js measures it before it draws.
      if (cut && !plot.firstChild) plot.append(element("span", {}));
      if (cut) await draw(plot, cut.curve, cut.length, Boolean(live));
      if (!live) return;
      await sleep(LIVE_S);
    } catch (error) {
      chart.classList.add("stale");
      caption.replaceChildren(`⊘ No curve: ${error.message}.`);
      await sleep(RETRY_S);
    }
  }
}

function liveCaption({ cut, quiet_s: quiet }) {
  const silent = quiet >= QUIET_S ? `⊘ No samples for ${Math.round(quiet)} s. ` : "";
  if (quiet === null) return ["Waiting for samples."];
  if (!cut) return [silent || "Waiting for the next cut."];
  const tool = cut.context.tool ? element("span", { className: "tag" }, cut.context.tool) : "";
  return [silent, cut.running ? "Now: " : "Last cut: ", badge(cut.state), ` ${cut.reason ?? ""} `, tool];
}

function archivedCaption({ verdict, reason, note, curve }, address) {
  if (address.includes("limits=now")) {
    return ["These limits make it ", badge(verdict), ` ${reason ?? ""}`];
  }
  const widened = curve.violation && curve.path_name !== "Time" ? "After the alarm, the limits are drawn as they were taught. " : "";
  return [element("span", { className: "quiet" }, widened), note ?? ""];
}

// The band as closed shapes, one for each stretch that was checked.
function band({ path, low, high }) {
  const [x, y] = [[], []];
  let stretch = [];
  for (let index = 0; index <= path.length; index++) {
    if (typeof low[index] === "number") {
      stretch.push(index);
    } else if (stretch.length) {
      for (const each of stretch) x.push(path[each]), y.push(low[each]);
      for (const each of stretch.reverse()) x.push(path[each]), y.push(high[each]);
      x.push(null), y.push(null);
      stretch = [];
    }
  }
  return { x, y };
}

function draw(plot, curve, length, live) {
  const line = (name, y, style) => ({ name, x: curve.path, y, mode: "lines", line: style });
  const traces = [
    { ...band(curve), name: "Envelope", mode: "lines", fill: "toself", fillcolor: "#0b57a41f", hoverinfo: "skip", line: { color: LIMIT, width: 1.5, dash: "dash" } },
    line("Reference curve", curve.expected, { color: LIMIT, width: 1.5 }),
    line("Load", curve.load, { color: FAINT, width: 1 }),
    line(`Checked: ${curve.value_name}`, curve.value, { color: INK, width: 2.5 }),
  ];
  if (curve.violation) {
    traces.push({
      name: "Violation",
      x: [curve.violation.path],
      y: [curve.violation.value],
      mode: "markers",
      marker: { symbol: "x", size: 18, color: ALARM, line: { color: "#fff", width: 1 } },
    });
  }
  const end = 1.02 * Math.max(length ?? 0, ...curve.path, 0.1);
  const layout = {
    font: { family: "system-ui, sans-serif", size: 15, color: INK },
    margin: { l: 60, r: 10, t: 10, b: 50 },
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { title: { text: `${curve.path_name} (${curve.path_unit})` }, range: [0, end], zeroline: false },
    yaxis: { title: { text: `${curve.load_name} (${curve.unit})` }, rangemode: "tozero" },
    // A finger on the chart should scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  const options = { responsive: true, displayModeBar: false, showTips: false, staticPlot: live };
  return Plotly.react(plot, traces, layout, options);
}
