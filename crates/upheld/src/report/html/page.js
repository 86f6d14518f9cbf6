// Draws the report from the JSON that data.rs describes. Users' text only ever becomes text nodes.
// What is on show lives in the address's fragment, so each view has a link and Back works.

/** Worst first. */
const STATUSES = {
  hard_fail: { sign: "✗", words: "failed" },
  not_evaluated: { sign: "?", words: "not evaluated" },
  soft_fail: { sign: "!", words: "failed softly" },
  pass: { sign: "✓", words: "passed" },
};
const MARKS = { ...STATUSES, related: { sign: "◆", words: "related" }, idle: { sign: "–", words: "never applied" } };
const VERDICTS = {
  passed: ["pass", "Passed"],
  failed: ["hard_fail", "Failed"],
  error: ["hard_fail", "Input error"],
  not_evaluated: ["not_evaluated", "Not evaluated"],
};
const WORST_FIRST = Object.keys(STATUSES);
const FILTERS = ["text", "status", "rule"];
const MOST_LINKS = 12;
const UNFOLDED_RULES = 7;

const byId = (id) => document.getElementById(id);
const { totals, runs } = JSON.parse(byId("data").textContent);
const rules = totals.rules.map((rule, index) => ({ ...rule, index }));
const runCount = WORST_FIRST.reduce((sum, status) => sum + totals.runs[status], 0);

/** An element from `"tag.class.class"`. Empty children are dropped, and strings become text nodes. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function attributed(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const digits = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
const joined = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));
const byStatus = (a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status);
const fragment = (view) => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value !== ""))}`;
const link = (view, selector, ...children) => attributed(make(selector, children), { href: fragment(view) });
const filters = () => Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
const sign = (mark) => attributed(make(`span.sign.${mark}`, MARKS[mark].sign), { role: "img", "aria-label": MARKS[mark].words });
const folded = (summary, ...children) => make("details", make("summary", summary), children);

/** Rounding never turns some into none or all. */
function percent(part, whole) {
  const share = (100 * part) / (whole || 1);
  if (share > 0 && share < 1) return "<1%";
  return share > 99 && share < 100 ? ">99%" : `${Math.round(share)}%`;
}

function bar(counts, statuses) {
  const parts = statuses.filter((status) => counts[status]).map((status) => {
    const part = make(`span.${status}`);
    part.style.width = `${(100 * counts[status]) / runCount}%`;
    return part;
  });
  return attributed(make("div.bar", parts), { "aria-hidden": true });
}

// The overview

function drawVerdict() {
  const [status, word] = VERDICTS[totals.verdict];
  const name = totals.contract ?? "upheld report";
  document.title = `${word} · ${name}`;
  const total = (each) => {
    const content = [make("b", digits(totals.runs[each])), `${STATUSES[each].sign} ${STATUSES[each].words}`];
    return totals.runs[each] ? link({ status: each }, `a.${each}`, content) : make("span", content);
  };
  const scope = runCount ? `${counted(runCount, "run")} held to ${counted(rules.length, "rule")}` : "no run to check";
  fill(
    byId("verdict"),
    make("div", make(`h1.titled.${status}`, attributed(sign(status), { "aria-hidden": true }), word), make("p", make("b", name), ` · ${scope}`)),
    make("div", make("div.totals", WORST_FIRST.map(total)), bar(totals.runs, WORST_FIRST)),
  );
}

function remarks(title, aside, { shown, total }) {
  const more = total > shown.length && make("li.quiet", `${digits(total - shown.length)} more left out`);
  const items = shown.map((text) => make("li", make("code", text)));
  return total > 0 && make("section", make("h2", title, " ", make("small", aside)), make("ul.card", items, more));
}

const failures = ({ results }) => results.hard_fail + results.soft_fail;
const worstOf = (rule) => WORST_FIRST.find((status) => rule.results[status]) ?? "pass";

function ruleRow(rule) {
  const status = rule.idle ? "idle" : worstOf(rule);
  const hasRuns = !rule.idle && status !== "pass";
  const name = attributed(hasRuns ? link({ rule: rule.index }, "a", rule.name) : make("span", rule.name), { title: rule.statement });
  const count = (selector, value) => make(value ? selector : `${selector}.quiet`, digits(value));
  const rate = make("div.rate", bar(rule.results, ["hard_fail", "soft_fail"]), make("span", percent(failures(rule), runCount)));
  return make(
    "tr",
    attributed(make("th", make("div.titled", sign(status), name, rule.results.soft_fail > 0 && make("small.wide", "soft"))), { scope: "row" }),
    count("td.wide", rule.applied),
    count("td", rule.results.not_evaluated),
    count("td", failures(rule)),
    make("td", rate),
  );
}

function ruleTable(some) {
  const head = make("tr", make("th", "Rule"), make("th.wide", "Applied in"), ["Not evaluated", "Failed", "Of all runs"].map((text) => make("th", text)));
  return some.length > 0 && make("table", make("thead", head), make("tbody", some.map(ruleRow)));
}

function drawRules() {
  const sorted = rules.toSorted((a, b) => failures(b) - failures(a) || b.results.not_evaluated - a.results.not_evaluated);
  const troubled = sorted.filter((rule) => worstOf(rule) !== "pass");
  const held = sorted.filter((rule) => worstOf(rule) === "pass" && !rule.idle);
  const idle = sorted.filter((rule) => rule.idle);
  const group = (some, words, noun = "rule") =>
    some.length > 0 && Object.assign(folded(`${counted(some.length, noun)} ${words}`, ruleTable(some)), { open: !troubled.length });
  // A long table would push the runs off the screen.
  const unfolded = troubled.length > UNFOLDED_RULES + 2 ? UNFOLDED_RULES : troubled.length;
  fill(
    byId("rules"),
    ruleTable(troubled.slice(0, unfolded)),
    group(troubled.slice(unfolded), "did not pass", "more rule"),
    group(held, "held in every run"),
    group(idle, "never applied, since no run had anything to judge"),
  );
  for (const rule of troubled) byId("rule").add(new Option(rule.name, rule.index));
}

function drawOmissions() {
  const missing = WORST_FIRST.map((status) => [status, totals.runs[status] - runs.filter((run) => run.status === status).length]);
  const parts = missing.filter(([, count]) => count).map(([status, count]) => `${digits(count)} ${STATUSES[status].words}`);
  byId("left-out").hidden = !parts.length;
  byId("left-out").textContent =
    `This page holds ${digits(runs.length)} of ${counted(runCount, "run")}, with examples of every rule that did not pass. ` +
    `Left out: ${parts.join(", ")}. The totals above count them all, and --format json lists them all.`;
  byId("disclosure").textContent = totals.full
    ? "Written by upheld with --full: this file holds whole arguments and results, which may be private."
    : "Written by upheld. Of the calls' arguments, this file holds only those that the rules name. --full adds the rest, and results.";
}

// The list of runs

const rulesOf = (run) => run.troubles.map((trouble) => rules[trouble.rule].name);

function searchable(run) {
  const calls = run.calls.shown.map((call) => [call.tool, call.agent, call.named?.map((pair) => pair.join("=")), call.args, call.result]);
  const explanations = run.troubles.map((trouble) => trouble.explanation);
  return (run.searchable ??= [run.name, run.source, rulesOf(run), explanations, calls].flat(Infinity).join("\n").toLowerCase());
}

function drawList(view) {
  const words = view.text.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = runs.filter(
    (run) =>
      (!view.status || run.status === view.status) &&
      (!view.rule || run.troubles.some((trouble) => trouble.rule === Number(view.rule))) &&
      words.every((word) => searchable(run).includes(word)),
  );
  const item = (run) => {
    const about = make("div", make("b", run.name), make("small", rulesOf(run).join(", ") || run.source));
    const anchor = link({ ...view, run: run.number }, "a.titled", sign(run.status), about, make("small", counted(run.calls.total, "call")));
    return make("li", attributed(anchor, { id: `run-${run.number}`, tabindex: -1 }));
  };
  fill(byId("runs"), matching.length ? matching.map(item) : make("li.empty", "No run on this page matches."));
  byId("count").textContent = matching.length === runCount ? digits(runCount) : `${digits(matching.length)} of ${digits(runCount)}`;
  return matching;
}

/** The list is one stop for Tab, and the arrow keys move within it. */
function markInList(run) {
  for (const old of byId("runs").querySelectorAll("[tabindex='0']")) attributed(old, { tabindex: -1 }).removeAttribute("aria-current");
  const current = byId(`run-${run?.number}`);
  (current ?? byId("runs").querySelector("a"))?.setAttribute("tabindex", 0);
  if (!current) return;
  current.setAttribute("aria-current", true);
  const [list, item] = [byId("runs"), current].map((element) => element.getBoundingClientRect());
  byId("runs").scrollTop += Math.min(0, item.top - list.top) + Math.max(0, item.bottom - list.bottom);
}

// One run

function callLinks(run, positions, total = positions.length) {
  const links = positions.slice(0, MOST_LINKS).map((at) => link({ ...filters(), run: run.number, call: at }, "a", `call ${at}`));
  return [joined(links, ", "), total > links.length && ` and ${digits(total - links.length)} more`];
}

/** A line for each call that an explanation speaks of, with its `quoted` conditions set as code. */
function explained(explanation) {
  const quoted = (line) => line.split(/(`[^`]+`)/).map((piece, index) => (index % 2 ? make("code", piece) : piece));
  return explanation.split(/(?<=;) (?=call \d+ \()/).map((line) => make("p", quoted(line)));
}

function troubleCard(run, { rule, status, explanation, records, calls, related }) {
  const { name, why, statement } = rules[rule];
  const origin = { world: " on the world's records", run: " on the run's own records" }[records];
  const places = [
    calls.total > 0 && ["Broken by ", callLinks(run, calls.shown, calls.total)],
    related.total > 0 && [status === "not_evaluated" ? "Could not judge " : "See also ", callLinks(run, related.shown, related.total)],
  ];
  return make(
    `section.trouble.${status}`,
    make("p", make("b", name), " ", make("span.toned", `${STATUSES[status].sign} ${STATUSES[status].words}`), origin && make("small", origin)),
    explained(explanation),
    why && status !== "not_evaluated" && make("p.quiet", `Why: ${why}`),
    make("p.quiet", joined(places.filter(Boolean), " · ")),
    statement !== name && make("div.quiet", folded("The rule", make("pre", statement))),
  );
}

/** What the rules say of a call, each with the calls on the other side of the conflict. */
function callNotes(run, call, callsAt) {
  const valueOf = (at, key) => callsAt.get(at).named?.find(([path]) => path === key)?.[1];
  return run.troubles.flatMap(({ rule, status, calls, related }) => {
    const { name, keys } = rules[rule];
    // A result lists the calls of all its keys together, but one order's calls have no quarrel with another's.
    const differs = (at, key) => valueOf(at, key) && valueOf(call.at, key) && valueOf(at, key) !== valueOf(call.at, key);
    const note = (mark, words, lead, others) => {
      const partners = others.filter((at) => !keys.some((key) => differs(at, key)));
      const element = make(`p.quiet.${mark}`, make("span.toned", words), partners.length > 0 && [lead, callLinks(run, partners)]);
      return [{ mark, element }];
    };
    if (calls.shown.includes(call.at)) return note(status, `${status === "soft_fail" ? "softly breaks" : "breaks"} ${name}`, " · conflicts with ", related.shown);
    if (!related.shown.includes(call.at)) return [];
    return status === "not_evaluated" ? note(status, `${name} could not judge it`, "", []) : note("related", `bears on ${name}`, " · broken by ", calls.shown);
  });
}

function callItem(call, notes) {
  const mark = Object.keys(MARKS).find((each) => notes.some((note) => note.mark === each));
  const isNotable = !["succeeded", "returned"].includes(call.outcome);
  const line = make(
    "div.line",
    make("code.tool", call.tool),
    call.named?.map(([path, value]) => make("code", make("span.quiet", `${path}=`), value)),
    call.agent && make("small", `by ${call.agent}`),
  );
  const head = make("div.titled", line, make(isNotable ? "small.outcome.notable" : "small.outcome", call.outcome));
  const payloads = [["Arguments", call.args], ["Result", call.result]].filter(([, text]) => text !== undefined);
  const whole = payloads.length > 0 && make("div.quiet", folded(payloads.map(([title]) => title).join(" and ").toLowerCase(), payloads.map(([title, text]) => [title, make("pre", text)])));
  const dot = mark ? sign(mark) : attributed(make("span.sign", "•"), { "aria-hidden": true });
  const item = make(mark ? `li.call.marked.${mark}` : "li.call", make("code", String(call.at)), dot, make("div", head, notes.map((note) => note.element), whole));
  return attributed(item, { id: `call-${call.at}`, tabindex: -1 });
}

function timeline(run) {
  const { shown, total } = run.calls;
  const callsAt = new Map(shown.map((call) => [call.at, call]));
  const items = shown.map((call, index) => {
    const skipped = call.at - (shown[index - 1]?.at ?? -1) - 1;
    return [skipped > 0 && make("li.gap", make("small", `${counted(skipped, "call")} left out`)), callItem(call, callNotes(run, call, callsAt))];
  });
  const list = make("ol", items);
  list.style.setProperty("--digits", `${String(total).length * 0.5}rem`);
  const extent = shown.length < total ? `${digits(shown.length)} of ${digits(total)}: the ends of the run, and each rule's first offenders` : "in the order that they started";
  return total > 0 && [make("h4", "Calls ", make("small", extent)), list];
}

function drawRun(run, absence) {
  if (!run) return fill(byId("run"), make("p.empty", absence));
  const facts = run.traces ? [counted(run.calls.total, "call"), run.traces > 1 && `joined from ${run.traces} traces`] : ["a world, with no trace"];
  const settled = new Set([...run.idle, ...run.troubles.map((trouble) => trouble.rule)]);
  const group = (some, mark, words) =>
    some.length > 0 && folded(`${counted(some.length, "rule")} ${words}`, make("ul", some.map((rule) => make("li.titled", sign(mark), rule.name))));
  return fill(
    byId("run"),
    make("h3.titled", sign(run.status), run.name),
    make("p.quiet", [STATUSES[run.status].words, ...facts, run.source].filter(Boolean).join(" · ")),
    run.troubles.map((trouble) => troubleCard(run, trouble)),
    run.cures.map((cure) => make("p.note", make("b", "Missing: "), cure)),
    timeline(run),
    group(rules.filter((rule) => !settled.has(rule.index)), "pass", "passed"),
    group(run.idle.map((index) => rules[index]), "idle", "had nothing to judge"),
  );
}

// Navigation

const drawn = { filters: undefined, matching: [], run: undefined };

/** Brings the page in line with an address, and gives the element that it points at. */
function show(address) {
  const view = new URLSearchParams(address.slice(1));
  for (const id of FILTERS) {
    const control = byId(id);
    if (control.value !== (view.get(id) ?? "")) control.value = view.get(id) ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  const isRefiltered = drawn.filters !== fragment(filters());
  if (isRefiltered) Object.assign(drawn, { filters: fragment(filters()), matching: drawList(filters()) });
  const run = view.has("run") ? runs.find(({ number }) => number === Number(view.get("run"))) : drawn.matching[0];
  if (isRefiltered || !run || run !== drawn.run) drawRun(run, view.has("run") ? "That run is not on this page." : "No run to show.");
  drawn.run = run;
  markInList(run);
  if (view.has("run")) return byId(`call-${view.get("call")}`) ?? byId("run");
  return view.size ? byId(`run-${run?.number}`) : null;
}

function follow() {
  const target = show(location.hash);
  target?.focus({ preventScroll: true });
  if (target?.matches(".call")) target.scrollIntoView({ block: "nearest" });
  else if (target) reveal(target === byId("run") ? target : byId("explorer"));
}

/** Scrolls only if the top of `element` is out of sight or nearly so. */
function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView();
}

/** Changes the view without moving the focus or adding a step for Back. */
function showInPlace(address) {
  history.replaceState(null, "", address);
  show(address);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const items = [...byId("runs").querySelectorAll("a")];
  const at = items.indexOf(event.target);
  const next = at >= 0 && items[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: items.length - 1 }[event.key]];
  const leavesSearch = event.target === byId("text") && ["ArrowDown", "Enter"].includes(event.key);
  if (next) {
    showInPlace(next.hash);
    next.focus();
  } else if (event.key === "/" && event.target !== byId("text")) {
    byId("text").focus();
  } else if (leavesSearch || (event.key === "Escape" && byId("run").contains(event.target))) {
    byId("runs").querySelector("[tabindex='0']")?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

runs.sort(byStatus);
for (const run of runs) run.troubles.sort(byStatus);
for (const status of WORST_FIRST) if (totals.runs[status]) byId("status").add(new Option(STATUSES[status].words, status));
drawVerdict();
fill(byId("remarks"), remarks("Input errors", "with any of these, nothing counts as having passed", totals.errors), remarks("Notes", "", totals.notes));
drawRules();
drawOmissions();
follow();
for (const id of FILTERS) byId(id).addEventListener("input", () => showInPlace(fragment(filters())));
addEventListener("hashchange", follow);
addEventListener("keydown", onKey);
// A link to the present address fires no `hashchange`.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && follow());
