import assert from "node:assert/strict";
import { after, test } from "node:test";

import { check, cleanUp, dataOf, needsBrowser, open, run } from "./support.mjs";

after(cleanUp);

const contract = {
  rules: [
    { id: "no-wipe", check: 'forbidden_tools(["wipe"])' },
    { id: "once", check: 'tool_cardinality("refund", per="order.id", at_most=1)' },
    { id: "unused", check: 'tool_arg_satisfies("ship", "kilos", "lte", 5)' },
  ],
};
const refund = (id, more) => ["refund", { order: { id, ...more } }];
const twice = (name) => run(name, refund("A"), refund("B"), refund("A"), refund("B"));
const few = [run("fine", refund("A")), twice("double"), run("wiper", ["wipe"]), twice("again")];
const listed = (page) => page.locator("#runs b").allTextContents();
const focusReaches = (page, id) => page.waitForFunction((wanted) => document.activeElement.id === wanted, id);

test("only --full holds results and the arguments that no rule names, and never a redacted one", () => {
  const runs = [run("r", [...refund("A-17", { note: "private-note", card: "4111-secret" }), "private-result"])];
  const held = (flags) => {
    const { html } = check({ ...contract, redact: ["order.card"] }, runs, flags);
    return ["A-17", "private-note", "private-result", "4111-secret"].filter((text) => html.includes(text));
  };
  assert.deepEqual(held([]), ["A-17"]);
  assert.deepEqual(held(["--full"]), ["A-17", "private-note", "private-result"]);
});

const many = [
  ...Array.from({ length: 300 }, (_, n) => run(`fine-${n}`, refund("A"))),
  ...Array.from({ length: 1100 }, (_, n) => twice(`double-${n}`)),
  run("rare", ["wipe"]),
];

test("a rare failure is kept after the room has run out, with any number of threads", () => {
  const { html, status } = check(contract, many, [], { RAYON_NUM_THREADS: "1" });
  const { runs, totals } = dataOf(html);
  assert.deepEqual([status, runs.length, runs.at(-1).name, totals.runs.hard_fail], [1, 1251, "rare", 1101]);
  assert.ok(check(contract, many, [], { RAYON_NUM_THREADS: "4" }).html === html);
});

test("the page says which runs and calls it left out", needsBrowser, async () => {
  const filler = Array.from({ length: 500 }, () => ["look"]);
  const long = run("long", ...filler, refund("A"), ...filler, refund("A"), ...filler);
  const { page } = await open(check(contract, [long, ...many]).html);
  assert.match(await page.innerText("#left-out"), /1,251 of 1,402 runs.*Left out: 101 failed, 50 passed/);
  assert.deepEqual(await page.locator(".gap").allTextContents(), [488, 496, 488].map((n) => `${n} calls left out`));
  assert.match(await page.innerText("#call-1001"), /breaks once · conflicts with call 500/);
});

test("markup and script in a trace or a contract stay text", needsBrowser, async () => {
  const texts = ["</script><script>alert(1)</script>", "<img src=x.png onerror=alert(2)>", "<!--<script>{{data}}&amp;"];
  const rules = texts.map((text) => ({ id: text, why: text, check: 'tool_cardinality("*", per="key", at_most=1)' }));
  const runs = texts.map((text) => run(text, [text, { key: text }, text], [text, { key: text, [text]: 1 }, text]));
  const { page, incidents } = await open(check({ name: texts[0], rules }, runs, ["--full", "<i>absent"]).html);
  assert.deepEqual(await listed(page), texts);
  assert.match(await page.innerText("#remarks"), /Input errors[^]*<i>absent/);
  assert.equal(await page.title(), `Input error · ${texts[0]}`);
  for (const [index, text] of texts.entries()) {
    await page.click(`#run-${index + 1}`);
    await page.locator("#run h3", { hasText: text }).waitFor();
    assert.deepEqual(await page.locator(".tool").allTextContents(), [text, text]);
    assert.deepEqual(await page.locator("#call-0 pre").allTextContents(), [JSON.stringify({ key: text }), text]);
    assert.equal(await page.locator("img, i, script:not(body > script)").count(), 0);
  }
  assert.deepEqual(incidents, []);
  assert.match(await page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none';/);
});

test("rules come by failure rate, and runs filter by status, rule and text", needsBrowser, async () => {
  const { page, incidents } = await open(check(contract, few).html);
  assert.deepEqual(await page.locator("#rules a").allTextContents(), ["once", "no-wipe"]);
  assert.match(await page.textContent("#rules details"), /never applied.*unused/);
  assert.deepEqual(await listed(page), ["double", "wiper", "again", "fine"]);
  await page.selectOption("#status", "pass");
  assert.deepEqual(await listed(page), ["fine"]);
  await page.click("#rules a");
  await focusReaches(page, "run-2");
  assert.deepEqual(await listed(page), ["double", "again"]);
  await page.fill("#text", "AGAIN order.id=b");
  await page.reload();
  assert.deepEqual(await listed(page), ["again"]);
  await page.fill("#text", "nothing like it");
  assert.equal(await page.innerText("#count"), "0 of 4");
  assert.deepEqual(incidents, []);
});

test("the keyboard leads from the search to a run, to an offender, to its conflict and back", needsBrowser, async () => {
  const { page } = await open(check(contract, few).html);
  const press = async (keys, id) => {
    for (const key of keys) await page.keyboard.press(key);
    await focusReaches(page, id);
  };
  await press(["/"], "text");
  await press(["r", "e", "f", "Enter"], "run-2");
  await press(["ArrowDown"], "run-4");
  assert.match(await page.innerText("#run h3"), /again/);
  await press(["Enter"], "run");
  await press(["Tab", "Tab", "Enter"], "call-3");
  await press(["Tab", "Enter"], "call-1");
  await press(["Escape"], "run-4");
});

test("a link opens its call, and a narrow screen needs no sideways scrolling", needsBrowser, async () => {
  const { html } = check(contract, [...few, twice("x".repeat(200))]);
  const { page } = await open(html, "#run=5&call=2", { viewport: { width: 360, height: 640 }, colorScheme: "dark" });
  await focusReaches(page, "call-2");
  assert.deepEqual(await page.locator("#call-2 a").allTextContents(), ["call 0"]);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
