// The results that the tests render: three hosts, and a case of every kind.

const rule = (id, level, more) => ({ id, level, statement: `The host obeys ${id}.`, ...more });
const run = (host, scenario, outcome, rules, more) => ({ host, scenario, title: "A title", outcome, rules, duration_ms: 5, ...more });
const failure = (rule, seen, more) =>
  ({ rule, kind: "check", check: "step 1: expect.exit", message: `step 1: expect.exit\nexpected: 0\n    seen: ${seen}`, ...more });

export const HOSTILE = '</script><img src=x onerror="document.title=1">';

const call = { jsonrpc: "2.0", id: 2, params: { _meta: { padding: "x".repeat(400) }, name: "find_invoice" }, method: "tools/call" };
const timeline = [
  { at_ms: 0, party: "host", kind: "step", text: "acme --print" },
  ...Array.from({ length: 40 }, (_, id) => ({ at_ms: 1, party: "docs", kind: "received", text: JSON.stringify({ id, method: "ping" }) })),
  { at_ms: 2, party: "docs", kind: "received", text: JSON.stringify(call) },
  { at_ms: 3, party: "docs", kind: "sent", text: '{"jsonrpc":"2.0","id":2,"result":{}}' },
  { at_ms: 4, party: "host", kind: "stdout", text: HOSTILE },
];

export function results(...more) {
  const calls = ["mcp.calls.sent"];
  const filler = Array.from({ length: 150 }, (_, at) => run("acme", `portable/zz/case-${1000 + at}`, "pass", ["mcp.rest.holds"]));
  return {
    format: 1,
    hosts: [{ name: "acme", version: "1.0" }, { name: "beta", version: "2.0", dialect: "beta" }, { name: "gamma", version: "3.0" }],
    rules: [
      rule("mcp.calls.sent", "must", { source: "Tools", url: "https://example.com/spec#tools" }),
      rule("mcp.calls.tidy", "practice", { source: "Lore", url: "javascript:alert(1)" }),
      rule("mcp.rest.holds", "must"),
      rule("mcp.rest.skipped", "should"),
      rule("mcp.rest.unselected", "should"),
      rule("beta.own.rule", "vendor", { dialect: "beta" }),
    ],
    results: [
      ...more.map((id) => run("acme", id, "pass", calls)),
      run("acme", "portable/a/broken", "fail", calls, { failures: [failure(calls[0], HOSTILE, { moments: [41] })], timeline }),
      run("acme", "portable/a/known", "pass", calls),
      run("acme", "portable/c/only-acme", "pass", calls),
      run("acme", "portable/c/skipped", "skip", ["mcp.rest.skipped"], { reason: "needs a cloud" }),
      run("acme", "portable/c/untidy", "fail", [...calls, "mcp.calls.tidy"], { failures: [failure("mcp.calls.tidy", "crumbs")] }),
      run("acme", "portable/c/untidy-too", "fail", ["mcp.calls.tidy"], { failures: [failure("mcp.calls.tidy", "dust")] }),
      ...filler,
      run("beta", "portable/a/broken", "pass", calls),
      run("beta", "portable/a/known", "fail", calls, { baselined: true, reason: "Ticket 7.", failures: [failure(calls[0], "walrus")] }),
      run("beta", "portable/a/of-beta", "pass", ["beta.own.rule"]),
      run("gamma", "portable/a/broken", "pass", calls),
      run("gamma", "portable/a/broken", "fail", calls, { failures: [failure(calls[0], "second run")] }),
    ],
  };
}

/** One host that spoke two revisions, beside one that measured nothing. */
export function claiming() {
  const skipped = (id, why, more) => run("acme", `portable/${id}`, "skip", [id], { untested: [{ rule: id, why, message: "a cause", ...more }] });
  const capability = (id, label) => ({ id, meaning: id, group: "capabilities", label });
  return {
    format: 1,
    hosts: [
      { name: "acme", version: "1.0", declared: ["roots"], measured: { roots: false, sampling: true } },
      { name: "beta", version: "2.0" },
    ],
    capabilities: [capability("roots", "Roots"), capability("sampling", HOSTILE)],
    rules: ["pages", "ping", "roots", "login", "later", "unselected"].map((name) => rule(`mcp.${name}`, "must")),
    results: [
      run("acme", "portable/pages@new", "pass", ["mcp.pages", "mcp.ping"], { revision: "2025-11-25" }),
      run("acme", "portable/pages@old", "fail", ["mcp.pages"], { revision: "2025-06-18", failures: [failure("mcp.pages", "one page")] }),
      skipped("mcp.roots", "not_applicable"),
      skipped("mcp.login", "not_reached", { adapter_keys: ["command.login"] }),
      skipped("mcp.later", "other_revision", { held: false }),
      run("beta", "portable/pages@new", "pass", ["mcp.pages"]),
    ],
  };
}
