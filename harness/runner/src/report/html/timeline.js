// A case's timeline as a sequence diagram.

/** @typedef {{ at_ms: number, party: string, kind: string, text: string, deed: string, gist: string }} Moment */

// The kinds of journal event that travel from the host to a party, and back. The rest happen in one place.
const OUTWARD = new Set([
  "start", "eof", "signal", "received", "unreadable", "malformed", "http", "stream_closed", "oauth_metadata",
  "oauth_register", "oauth_token", "oauth_revoke", "browser_opened", "model_request", "model_aside", "model_result",
  "model_found",
]);
const INWARD = new Set(["sent", "http_response", "refused", "model_call", "model_rejected", "model_done",
  "model_search", "model_handback"]);

/**
 * @param {Moment[]} timeline
 * @param {Set<number>} marked The entries that failed checks are about.
 */
function sequence(timeline, marked) {
  const parties = [...new Set(["host", ...timeline.map((moment) => moment.party)])];
  return el("div", { class: "timeline", style: `--lanes: ${parties.length}` },
    el("div", { class: "parties" }, el("div", {}, parties.map((party) => el("span", { title: party }, party)))),
    timeline.map((moment, at) => momentRow(moment, at, parties.indexOf(moment.party), marked.has(at))));
}

/**
 * @param {Moment} moment
 * @param {number} at
 * @param {number} lane
 * @param {boolean} isMarked
 */
function momentRow({ at_ms, party, kind, text, deed, gist }, at, lane, isMarked) {
  const way = lane > 0 && OUTWARD.has(kind) ? "outward" : lane > 0 && INWARD.has(kind) ? "inward" : "local";
  const route = { outward: `host to ${party}`, inward: `${party} to host`, local: party }[way];
  const row = el("details", { id: `moment-${at}`, class: isMarked ? "marked" : party === "host" && kind === "step" ? "step" : undefined },
    el("summary", {},
      el("time", {}, `${at_ms} ms`),
      el("span", { class: "lanes", role: "img", title: route }, el("i", { class: way, style: `--at: ${lane}` })),
      el("span", { class: "deed soft" }, deed),
      el("span", { class: "says" },
        isMarked && el("strong", {}, "✕ failed check"),
        gist && el("b", {}, gist),
        text !== gist && el("code", {}, text.slice(0, 240)))));
  row.addEventListener("toggle", () => row.append(el("pre", {}, readable(text))), { once: true });
  return row;
}

/** @param {number} at */
function revealMoment(at) {
  const row = byId(`moment-${at}`);
  row.setAttribute("open", "");
  row.querySelector("summary")?.focus();
  row.scrollIntoView({ block: "center" });
}

/**
 * Indents JSON, but only when that keeps every character: parsing rounds large numbers and drops repeated keys.
 * @param {string} text
 */
function readable(text) {
  try {
    const value = JSON.parse(text);
    return JSON.stringify(value) === text.trim() ? JSON.stringify(value, null, 2) : text;
  } catch {
    return text;
  }
}

