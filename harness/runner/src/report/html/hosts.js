// The top of the page: the conclusion, and what each host can claim.

const COUNT_WORDS = { pass: "passed", fail: "failed", known: "known", changed: "changed", error: "in error", skip: "skipped" };

function hostCard({ name, version, counts, claims }) {
  const states = Object.keys(COUNT_WORDS).filter((it) => counts[it] > 0);
  const count = (it) => el("span", {}, el("b", { class: it }, counts[it]), ` ${COUNT_WORDS[it]}`);
  const column = (it) => el("th", { title: MARKS[it][1], "aria-label": MARKS[it][1] }, MARKS[it][0]);
  return el("article", { class: "host" },
    el("h2", {}, name, " ", el("span", { class: "soft" }, version)),
    el("div", { class: "bar" }, states.map((it) => el("span", { class: it, style: `flex: ${counts[it]}` }))),
    el("p", {}, "Cases: ", states.length ? states.map((it, at) => [at > 0 && ", ", count(it)]) : "none"),
    el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, "Rules"), ["pass", "fail", "untested"].map(column))),
      el("tbody", {}, claims.map(claimRow))));
}

function claimRow({ level, counts, passed, partial, failed, not_tested }) {
  return el("tr", counts ? {} : { class: "outside", title: "Outside the claim" },
    el("th", { scope: "row" }, level),
    el("td", partial ? { title: `${partial} of them with some cases skipped` } : {}, passed),
    el("td", {}, failed ? el("b", { class: "fail" }, failed) : 0),
    el("td", {}, not_tested));
}

function drawHosts() {
  document.title = `hostcheck: ${report.conclusion}`;
  Object.assign(byId("conclusion"), { textContent: report.conclusion, className: report.as_expected ? "pass" : "fail" });
  const problems = report.problems.map(({ host, message }) => el("p", { class: "notice fail" }, `${host}: ${message}`));
  byId("notices").append(el("div", {},
    report.caveats.map((caveat) => el("p", { class: "notice known" }, caveat)),
    report.notes.map(({ host, message }) => el("p", { class: "notice known" }, `${host}: ${message}`)),
    problems.slice(0, 3),
    problems.length > 3 &&
      el("details", { class: "notice fail" }, el("summary", {}, `${problems.length - 3} more`), problems.slice(3))));
  byId("hosts").append(...report.hosts.map(hostCard));
}

