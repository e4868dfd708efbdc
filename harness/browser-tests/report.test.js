// The HTML report, as a reader uses it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { HOSTILE, claiming, results } from "./results.js";

const folder = mkdtempSync(join(tmpdir(), "hostcheck-browser-"));

function render(name, data) {
  const [json, html] = [join(folder, `${name}.json`), join(folder, `${name}.html`)];
  writeFileSync(json, JSON.stringify(data));
  const { status, stderr } = spawnSync(process.env.HOSTCHECK, ["report", json, "--html", html, "--github=false"]);
  assert.equal(status, 1, String(stderr));
  return pathToFileURL(html).href;
}

const REPORT = render("report", results());
const WITH_ONE_MORE_CASE = render("later", results("portable/a/added"));
const CLAIMING = render("claiming", claiming());
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const desktop = await browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme: "light" });
const phone = await browser.newPage({ viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });
after(() => browser.close().then(() => rmSync(folder, { recursive: true })));

/** A test on a freshly loaded report, which also fails on any error of the page or request that leaves it. */
function onReport(name, address, body, page = desktop) {
  test(name, async () => {
    const trouble = [];
    page.removeAllListeners("pageerror").on("pageerror", (error) => trouble.push(error));
    page.removeAllListeners("request").on("request", (it) => it.url().startsWith("http") && trouble.push(it.url()));
    page.setDefaultTimeout(20_000);
    await page.goto("about:blank");
    await page.goto(`${REPORT}#${address}`);
    await body(page);
    assert.deepEqual(trouble, []);
  });
}

const cell = (page, row, host) => page.locator(`#matrix button[aria-label^="${row} on ${host}:"]`);
const rows = (page) => page.locator("#matrix th[scope=row] > :first-child").allTextContents();
const panelSays = (page, text) => page.locator("#panel .body").getByText(text).first().waitFor();
const closed = (page) => page.waitForFunction(() => !document.querySelector("#panel").open && !location.hash.includes("open="));
const shown = (page) => page.evaluate(() => [
  document.querySelector("#panel .body > p code")?.textContent,
  document.querySelector("#panel .tabs [aria-current=true]")?.lastChild.textContent,
]);

onReport("Back closes a case, and Forward opens it again", "view=cases", async (page) => {
  await cell(page, "portable/a/broken", "acme").click();
  await page.keyboard.press("j");
  await page.goBack();
  await closed(page);
  assert.equal(page.url(), `${REPORT}#view=cases`);
  await page.goForward();
  assert.deepEqual(await shown(page), ["portable/a/known", "acme"]);
});

onReport("closing a case leaves no step in the history, and returns to its cell", "view=cases", async (page) => {
  for (const close of [() => page.keyboard.press("Escape"), () => page.click("#close")]) {
    await cell(page, "portable/a/broken", "acme").click();
    await page.keyboard.press("j");
    await close();
    await closed(page);
    assert.match(await page.evaluate(() => document.activeElement.ariaLabel), /^portable\/a\/known on acme/);
  }
  await page.goBack();
  assert.equal(page.url(), "about:blank");
});

onReport("a link opens the same case after the report gains one", "", async (page) => {
  await cell(page, "mcp.calls.sent", "acme").click();
  await page.locator("#panel .cases button", { hasText: "only-acme" }).click();
  await page.goto(page.url().replace(REPORT, WITH_ONE_MORE_CASE));
  assert.deepEqual(await shown(page), ["portable/c/only-acme", "acme"]);
  await page.click("#close");
  await closed(page);
});

onReport("a link names one run of a repeated case", "view=cases&open=portable/a/broken&host=gamma", async (page) => {
  await panelSays(page, "second run");
  await page.locator("#panel .cases button", { hasText: "run 1" }).click();
  await page.reload();
  assert.equal(await page.locator("#panel h3 .mark").getAttribute("aria-label"), "passed");
});

onReport("a link to what is not there says so", "", async (page) => {
  for (const [address, text] of [
    ["view=cases&open=portable/c/only-acme&host=beta", "beta did not run portable/c/only-acme"],
    ["view=cases&open=portable/a/of-beta&host=acme", "acme did not run portable/a/of-beta"],
    ["view=cases&open=portable/gone&host=acme", "no case portable/gone"],
    ["view=cases&open=portable/a/known&host=delta", "no host delta"],
    ["view=cases&open=portable/a/broken&host=gamma&repetition=3", "no run 3"],
    ["open=mcp.calls.sent&host=beta&case=portable/c/only-acme", "beta did not run portable/c/only-acme"],
  ]) {
    await page.goto(`${REPORT}#${address}`);
    await panelSays(page, text);
    assert.equal(await page.locator("#panel h3").count(), 0);
  }
});

onReport("on a phone the verdicts and an open case fit the screen", "view=cases", async (page) => {
  const fits = async (locator) => {
    const { x, width } = await locator.boundingBox();
    assert.ok(x >= 0 && x + width <= 390, `${locator} spans ${x} to ${x + width}`);
  };
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await fits(cell(page, "portable/a/broken", "gamma"));
  await cell(page, "portable/a/broken", "acme").tap();
  for (const selector of ["#panel", "#close", "#moment-41 b"]) await fits(page.locator(selector));
}, phone);

onReport("a failed case has the level of the rule that it broke", "view=cases", async (page) => {
  const row = page.locator("#matrix tr", { has: page.getByText("portable/c/untidy", { exact: true }) });
  assert.equal(await row.locator(".level").textContent(), "practice");
  await page.selectOption("#level", "must");
  assert.ok(!(await rows(page)).includes("portable/c/untidy"));
});

onReport("search reads a known failure's text, and only the chosen host's", "view=cases&q=walrus", async (page) => {
  assert.deepEqual(await rows(page), ["portable/a/known"]);
  await page.selectOption("#only", "acme");
  assert.deepEqual(await rows(page), []);
  await page.fill("#q", "ticket");
  assert.deepEqual(await rows(page), []);
});

onReport("j and k keep to the host", "view=cases&open=portable/a/known&host=acme", async (page) => {
  await page.keyboard.press("j");
  assert.deepEqual(await shown(page), ["portable/c/only-acme", "acme"]);
  await page.keyboard.press("k");
  assert.deepEqual(await shown(page), ["portable/a/known", "acme"]);
  await page.keyboard.press("Escape");
  await closed(page);
  await page.keyboard.press("j");
  assert.match(await page.evaluate(() => document.activeElement.ariaLabel), /^portable\/c\/only-acme on acme/);
});

onReport("h and l keep to the case", "", async (page) => {
  await cell(page, "mcp.calls.sent", "acme").click();
  await page.keyboard.press("l");
  assert.deepEqual(await shown(page), ["portable/a/broken", "beta"]);
  await page.keyboard.press("h");
  await page.locator("#panel .cases button", { hasText: "only-acme" }).click();
  await page.keyboard.press("l");
  await panelSays(page, "beta did not run portable/c/only-acme");
  await page.keyboard.press("h");
  assert.deepEqual(await shown(page), ["portable/c/only-acme", "acme"]);
});

onReport("the timeline marks the failed check's message, its sender and its tool", "view=cases&open=portable/a/broken&host=acme", async (page) => {
  const marked = page.locator(".timeline summary", { hasText: "failed check" });
  assert.match(await marked.innerText(), /host sent[^]*tools\/call find_invoice/);
  assert.doesNotMatch(await page.locator(".timeline").innerText(), /received/);
  await page.getByRole("button", { name: "Show in the timeline" }).click();
  assert.ok((await marked.boundingBox()).y < 800);
  await page.locator(".timeline pre", { hasText: '"name": "find_invoice"' }).waitFor();
});

onReport("skipped, not selected, known and new differ without colour, and have filters", "only=acme", async (page) => {
  const signs = await page.locator("#legend .mark").allTextContents();
  assert.equal(new Set(signs).size, signs.length);
  for (const [show, row] of [["skip", "mcp.rest.skipped"], ["unselected", "mcp.rest.unselected"]]) {
    await page.selectOption("#show", show);
    assert.deepEqual(await rows(page), [row]);
  }
});

onReport("a count leads to its cases", "", async (page) => {
  for (const [count, expected] of [["1 known", "portable/a/known"], ["1 skipped", "portable/c/skipped"]]) {
    await page.getByRole("link", { name: count }).click();
    await page.getByText(/^1 of \d+ cases$/).waitFor();
    assert.deepEqual(await rows(page), [expected]);
  }
});

onReport("rule names and web sources are links", "view=cases&open=portable/c/untidy&host=acme", async (page) => {
  assert.equal(await page.locator("#panel").getByRole("link", { name: "Tools" }).getAttribute("href"), "https://example.com/spec#tools");
  assert.equal(await page.getByRole("link", { name: "Lore" }).count(), 0);
  await page.locator(".check").getByRole("link", { name: "mcp.calls.tidy" }).click();
  await page.locator("#panel-title", { hasText: "mcp.calls.tidy" }).waitFor();
  assert.deepEqual(await shown(page), ["portable/c/untidy", "acme"]);
});

onReport("unexpected cases are listed by cause, with MUSTs first", "", async (page) => {
  assert.deepEqual(await page.locator("#causes .level").allTextContents(), ["MUST", "MUST", "practice"]);
  await page.getByText("2 cases that fail expect.exit of mcp.calls.tidy").click();
  await page.locator("#causes").getByRole("link", { name: "untidy-too" }).click();
  await panelSays(page, "dust");
});

onReport("changing a filter while scrolled shows the first row", "view=cases", async (page) => {
  await page.evaluate(() => scrollTo(0, 2500));
  await page.selectOption("#level", "must");
  const [head, first] = [await page.locator("#matrix thead th").first().boundingBox(), await page.locator("#matrix tbody tr").first().boundingBox()];
  assert.ok(first.y >= head.y + head.height - 1 && first.y < 400, `the first row is at ${first.y}`);
});

onReport("Find and printing reach the last row", "view=cases", async (page) => {
  assert.ok(await page.evaluate(() => window.find("case-1149")));
  await page.emulateMedia({ media: "print" });
  const isPrinted = await page.getByText("portable/zz/case-1149").isVisible();
  await page.emulateMedia({ media: null });
  assert.ok(isPrinted);
});

onReport("the theme survives a reload", "", async (page) => {
  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  await page.click("#theme");
  await page.reload();
  assert.equal(await scheme(), "dark");
});

onReport("a host's text stays text", "view=cases&open=portable/a/broken&host=acme", async (page) => {
  await panelSays(page, HOSTILE);
  assert.equal(await page.locator("img").count(), 0);
});

async function openClaim(page) {
  await page.goto(CLAIMING);
  await page.getByText("The claim of acme").click();
  const claim = page.locator(".claim").first();
  return (title) => claim.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
}

async function showsRows(page, expected) {
  await page.waitForFunction((ids) => [...document.querySelectorAll("#matrix th[scope=row] > :first-child")].map((it) => it.textContent).join() === ids, expected.join());
}

onReport("each count of the claim leads to its rules", "", async (page) => {
  const part = await openClaim(page);
  for (const [title, count, expected] of [
    ["MCP 2025-11-25", "2 passed", ["mcp.pages", "mcp.ping"]],
    ["MCP 2025-06-18", "1 failed", ["mcp.pages"]],
    ["MCP 2025-06-18", "5 not tested", ["mcp.later", "mcp.login", "mcp.ping", "mcp.roots", "mcp.unselected"]],
    ["Not tested in any revision", "1 not applicable", ["mcp.roots"]],
    ["Not tested in any revision", "1 not selected", ["mcp.unselected"]],
    ["Not tested in any revision", "1 not reached", ["mcp.login"]],
    ["Not tested in any revision", "1 of another revision", ["mcp.later"]],
  ]) {
    await part(title).getByRole("link", { name: count }).click();
    await showsRows(page, expected);
  }
  await page.locator(".host").first().getByRole("link", { name: "4", exact: true }).click();
  await showsRows(page, ["mcp.later", "mcp.login", "mcp.roots", "mcp.unselected"]);
});

onReport("a rule's name in the claim opens its case of that revision", "", async (page) => {
  const part = await openClaim(page);
  await part("MCP 2025-11-25").getByText("The MUSTs that passed").click();
  await part("MCP 2025-11-25").getByRole("link", { name: "mcp.pages" }).click();
  await panelSays(page, "MCP 2025-11-25");
  assert.deepEqual(await shown(page), ["portable/pages@new", "acme"]);
});

onReport("the support matrix tells yes, no, not measured and declared apart, and fits a phone", "", async (page) => {
  const part = await openClaim(page);
  await part("Not reached").getByText("1 rule: the adapter has no command.login").waitFor();
  await page.getByText("Support matrix").click();
  const marks = await page.locator("#support .mark").evaluateAll((all) => all.map((it) => it.ariaLabel));
  assert.deepEqual(marks, ["yes", "not measured", "no, declared", "not measured"]);
  assert.deepEqual(await page.locator("#support th[scope=row]").allTextContents(), [HOSTILE, "Roots"]);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
}, phone);
