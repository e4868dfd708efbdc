// What each host's vendor may claim, by name, and what each host was measured to support.

/**
 * A link to the rules behind a count.
 * @param {number} count
 * @param {Choice} choice
 * @param {string} [words] What follows the number.
 */
function countLink(count, choice, words = "") {
  const number = choice.show === "failed" && count > 0 ? el("b", { class: "fail" }, count) : count;
  return count > 0 ? link({ view: "rules", ...choice }, number, words) : [number, words];
}

/** @param {Children} items */
const commaSeparated = (items) => items.map((item, at) => [at > 0 && ", ", item]);

/**
 * @param {string[]} ids
 * @param {Host} host
 * @param {string} [revision] A name opens the rule's worst case in this revision.
 */
function ruleNames(ids, host, revision) {
  return el("p", { class: "names" }, ids.map((id) => {
    const runs = views.rules.find((row) => row.id === id)?.cells.get(host.name)?.runs ?? [];
    const telling = runs.filter((run) => run.blamed.includes(id) || run.upheld.includes(id));
    const scenario = telling.find((run) => revisionKey(run) === revision)?.scenario ?? "";
    return [link({ open: id, host: host.name, case: scenario }, el("code", {}, id)), " "];
  }));
}

/**
 * @param {InRevision} inRevision
 * @param {Host} host
 */
function revisionClaim(inRevision, host) {
  const revision = revisionKey(inRevision);
  return [el("h3", {}, inRevision.title), inRevision.levels.map(({ level, label, passed, failed, not_tested }) => {
    const choice = { only: host.name, level, revision };
    const counts = [countLink(passed.length, { ...choice, show: "pass" }, " passed"), countLink(failed.length, { ...choice, show: "failed" }, " failed")];
    if (not_tested.length > 0) counts.push(countLink(not_tested.length, { ...choice, show: "not_tested" }, " not tested"));
    return el("div", { class: "of-level" },
      el("p", { class: "counts" }, el("span", { class: `level ${level}` }, label), " ", commaSeparated(counts)),
      failed.length > 0 && el("div", { class: "marked" }, mark("fail"), ruleNames(failed, host, revision)),
      passed.length > 0 && el("details", {}, el("summary", {}, `The ${label}s that passed`), ruleNames(passed, host, revision)));
  })];
}

/** @param {Host} host */
function hostClaim(host) {
  const { revisions, unreached, other_revision } = host.claim;
  const gaps = host.levels.filter((it) => it.not_tested > 0).map(({ level, label, gaps }) =>
    el("p", { class: "counts" }, el("span", { class: `level ${level}` }, label), " ", commaSeparated(Object.entries(gaps).map(([gap, count]) =>
      countLink(count, { only: host.name, level: level ?? "", show: gap === "not_selected" ? "unselected" : gap }, ` ${GAPS[/** @type {Gap} */ (gap)]}`)))));
  /** @type {(summary: string, ids: string[]) => HTMLElement} */
  const group = (summary, ids) => el("details", {}, el("summary", {}, prose(`${ids.length} ${ids.length === 1 ? "rule" : "rules"}: ${summary}`)), ruleNames(ids, host));
  /** @type {(title: string, items: HTMLElement[]) => Child} */
  const part = (title, items) => items.length > 0 && el("section", {}, el("h3", {}, title), folded(items, 8, ""));
  return el("details", { class: "card claim", open: report.hosts.length === 1 ? "" : undefined },
    el("summary", {}, el("h2", {}, `The claim of ${host.name}`)),
    el("div", { class: "parts" },
      revisions.map((it) => el("section", {}, revisionClaim(it, host))),
      part("Not tested in any revision", gaps),
      part("Not reached", unreached.map((it) => group(it.cause, it.rules))),
      part("Rules of another revision, outside the claim", other_revision.map((it) => group(it.fate, it.rules)))));
}

/** @param {SupportCell} cell */
function supportCell({ measured, declared }) {
  const [words, tone] = measured === null ? ["not measured", "untested"] : measured ? ["yes", "pass"] : ["no", declared ? "fail" : "skip"];
  return el("td", {},
    el("span", { class: `mark ${tone}`, role: "img", "aria-label": declared ? `${words}, declared` : words }, measured === null ? "–" : words, declared && " †"));
}

function supportMatrix() {
  return el("details", { class: "card", id: "support" },
    el("summary", {}, el("h2", {}, "Support matrix")),
    el("p", { class: "soft" }, "Each yes and no was measured; – means not measured. † marks what the host's adapter declares."),
    el("div", { class: "scrolls", tabindex: 0 }, el("table", { "aria-label": "Support by host" },
      el("thead", {}, el("tr", {}, el("td", {}), report.hosts.map((host) => el("th", {}, host.name, el("small", {}, host.version))))),
      report.support.map(({ title, rows }) => el("tbody", {},
        el("tr", { class: "group" }, el("th", { colspan: report.hosts.length + 1 }, title)),
        rows.map(({ id, label, cells }) => el("tr", {}, el("th", { scope: "row", title: id }, prose(label)), cells.map(supportCell))))))));
}

function drawClaims() {
  byId("claims").append(...report.hosts.map(hostClaim));
  if (report.support.length > 0) byId("claims").append(supportMatrix());
}

