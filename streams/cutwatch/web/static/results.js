// What a preview or an upload gave, as elements.

import { checked } from "./checks.js";
import { badge, element, link, localTime, note, table } from "./dom.js";

const percent = (share) => `${Math.round(100 * share)}%`;

export const RESULTS = {
  message: ({ message }) => [note(message)],

  preview(cuts) {
    const alarms = cuts.filter((cut) => cut.would_be === "alarm");
    const before = cuts.filter((cut) => cut.was === "alarm");
    const shown = cuts.filter((cut) => cut.would_be !== cut.was || cut.would_be === "alarm");
    const called = { true: "good", false: "bad" };
    return [
      note(element("b", {}, `${alarms.length} of ${cuts.length} cuts would have alarmed; ${before.length} did.`)),
      table(
        ["Time", "Part", "Was", "Called", "Would be", "Why"],
        shown.map((cut) => [
          link("cut", cut.cut, localTime(cut.time)),
          element("span", { className: "id" }, cut.part),
          badge(cut.was),
          called[cut.called_good],
          badge(cut.would_be),
          cut.reason,
        ]),
      ),
    ];
  },

  coverage({ cuts, summary, notes }) {
    const limits = (each) =>
      `✔ ${each.watch}, from ${each.source_machines.join(", ")}; level within ${percent(each.margin)}`;
    return [
      note(element("b", {}, summary)),
      table(
        ["Line", "Feature", "Tool", "mm/rev", "Time (s)", "Limits"],
        cuts.map((each) => [
          each.cut.line,
          each.cut.feature,
          each.cut.tool,
          each.cut.feed_mm_rev?.toFixed(2),
          each.cut.duration_s?.toFixed(1),
          each.reason ? `⊘ Breakage and collision only: ${each.reason}` : limits(each),
        ]),
      ),
      ...notes.map((text) => note(text)),
    ];
  },

  checked,

  taught({ operations, notes }) {
    const several = operations.some((each) => each.channel > 1);
    const tool = (each) => [several && `channel ${each.channel}`, each.tool].filter(Boolean).join(": ");
    const rows = operations.map((each) => [link("operation", each.id, each.id), tool(each), each.limit_version, each.reference_count]);
    return [table(["Operation", "Tool", "Limit version", "References"], rows), ...notes.map((text) => note(text))];
  },

  calibration: ({ drives }) =>
    drives.map((each) => note(`✔ Calibrated. Friction and inertia explain ${percent(each.explained)} of ${each.load_role}.`)),
};
