// The top of the page: the conclusion, what each host can claim, and what is unexpected.

const COUNT_WORDS = { pass: "passed", fail: "failed", known: "known", changed: "changed", error: "in error", skip: "skipped" };

/** @param {Host} host */
function hostCard({ name, version, counts, levels }) {
  const states = /** @type {Status[]} */ (Object.keys(COUNT_WORDS)).filter((it) => counts[it] > 0);
  /** @param {Status} it */
  const count = (it) => link({ view: "cases", show: it, only: name }, el("b", { class: it }, counts[it]), ` ${COUNT_WORDS[it]}`);
  /** @param {Mark} it */
  const column = (it) => el("th", { title: MARKS[it][1], "aria-label": MARKS[it][1] }, MARKS[it][0]);
  return el("article", { class: "host" },
    el("h2", {}, name, " ", el("span", { class: "soft" }, version)),
    el("div", { class: "bar" }, states.map((it) => el("span", { class: it, style: `flex: ${counts[it]}` }))),
    el("p", {}, "Cases: ", states.length ? states.map((it, at) => [at > 0 && ", ", count(it)]) : "none"),
    el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, "Rules"), /** @type {Mark[]} */ (["pass", "fail", "untested"]).map(column))),
      el("tbody", {}, levels.map((it) => levelRow(it, name)))));
}

/**
 * @param {LevelCounts} counts
 * @param {string} only The host.
 */
function levelRow({ level, label, counts, passed, partial, failed, not_tested }, only) {
  /** @type {(count: number, show: string) => Child} */
  const linked = (count, show) => (level ? countLink(count, { only, level, show }) : count);
  return el("tr", counts ? {} : { class: "outside", title: "Outside the claim" },
    el("th", { scope: "row" }, label),
    el("td", partial ? { title: `${partial} of them with some cases skipped` } : {}, linked(passed, "pass")),
    el("td", {}, linked(failed, "failed")),
    el("td", {}, linked(not_tested, "not_tested")));
}

/** @param {Cause} cause */
function causeRow({ shared, level, host, scenarios }) {
  const links = [...new Set(scenarios)].map((id) => link({ view: "cases", show: "unexpected", open: id, host }, el("code", {}, id)));
  const badge = [levelBadge(report.rules.find((rule) => rule.level === level)), " ", el("b", {}, host), " "];
  if (shared === null) return el("div", { class: "cause" }, badge, links);
  return el("details", { class: "cause" },
    el("summary", {}, badge, `${scenarios.length} cases ${shared}`),
    el("ul", {}, links.map((it) => el("li", {}, it))));
}

/**
 * The first few, with the rest behind a summary.
 * @param {HTMLElement[]} items
 * @param {number} limit
 * @param {string} style
 */
function folded(items, limit, style) {
  const rest = items.slice(limit);
  return [items.slice(0, limit), rest.length > 0 && el("details", { class: style }, el("summary", {}, `${rest.length} more`), rest)];
}

function drawHosts() {
  document.title = `hostcheck: ${report.conclusion}`;
  Object.assign(byId("conclusion"), { textContent: report.conclusion, className: report.as_expected ? "pass" : "fail" });
  /** @type {(notes: Note[], style: string) => Children} */
  const notices = (notes, style) => folded(notes.map((it) => el("p", { class: style }, `${it.host}: ${it.message}`)), 3, style);
  byId("notices").append(el("div", {},
    report.caveats.map((caveat) => el("p", { class: "notice known" }, caveat)),
    notices(report.hosts.flatMap(({ name, claim }) => claim.mend_first.map((it) => ({ host: name, message: `Mend first: ${it}` }))), "notice fail"),
    notices(report.problems, "notice fail"),
    notices(report.notes, "notice changed")));
  byId("hosts").append(...report.hosts.map(hostCard));
  byId("causes").hidden = report.causes.length === 0;
  byId("causes").append(el("div", {}, folded(report.causes.map(causeRow), 4, "cause")));
}

