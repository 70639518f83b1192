// Filters, heartbeats, field buttons and search.

import assert from "node:assert/strict";
import { clickText, fillInput, getText, getTexts, getValue, queryPanel, run, testPage, writeTrace } from "./browser.js";

/** @import { Page } from "puppeteer-core" */

const writeCluster = () => writeTrace("FAULTLINE", "run", "cluster", "--seed", "7");
const writeStoring = () => writeTrace("FIXTURES", "run", "storing");

/** The messages that have an arrow under `filter`. @param {Page} page @param {string} filter */
async function getArrows(page, filter) {
  await fillInput(page, ".filter", filter);
  return queryPanel(page, ({ diagram }) =>
    diagram.scene.arrivals.map(({ name, send, step, peer }) => ({
      name,
      from: peer,
      to: step.node,
      text: `${send?.text}`,
    })),
  );
}

testPage(
  "the page's filters agree with --only",
  () => writeTrace("FAULTLINE", "demo"),
  async (page) => {
    for (const only of [
      "txn=1",
      "txn=1,txn=11 kind=Inquire",
      "tablet=2 kind=write time=1s..7.5sec",
      "kind=Write",
      "Prepare",
      "kind=drop",
      "field.kind=write key=t0:(1)",
      '"is committed"',
    ]) {
      for (const selector of [".filter", ".run:last-child .filter"]) await fillInput(page, selector, only);
      const count = await page.evaluate("panels.flatMap(({ filter }) => [...filter.marks]).filter(Boolean).length");
      assert.equal(count, run("FAULTLINE", "demo", "--trace", "-", "--only", only).match(/^ *#\d/gm)?.length, only);
    }
  },
);

testPage("heartbeats are folded, and the messages of transactions are not", writeCluster, async (page) => {
  const shares = await queryPanel(page, ({ run }) =>
    Object.fromEntries(
      [
        ...Map.groupBy(
          run.records.filter(({ kind }) => kind === "send"),
          ({ name }) => name,
        ),
      ].map(([name, sends]) => [name, sends.filter(({ heartbeat }) => heartbeat).length / sends.length]),
    ),
  );
  assert.ok(shares.Heartbeats > 0.7);
  for (const type of ["Read", "Write", "Answer", "Begin", "Commit", "Apply", "RunJob"])
    assert.equal(shares[type], 0, type);
});

testPage("a filter by kind unfolds the heartbeats that it matches", writeStoring, async (page) => {
  assert.ok((await getArrows(page, "node=b")).length < 3);
  assert.match(await getText(page, ".notice"), /heartbeat messages \(Beat\) are folded/);
  assert.ok((await getArrows(page, "node=b kind=Beat")).length > 80);
  assert.doesNotMatch(await getText(page, ".notice"), /folded/);
});

testPage("a filter keeps the one-way messages that answer its matches, and no others", writeCluster, async (page) => {
  const all = await getArrows(page, "kind=receive");
  const getCall = (/** @type {string} */ text) => `${/call_id=\d+/.exec(text)} ${/tablet=\d+/.exec(text)}`;
  for (const filter of ["kind=Read", "txn=100"]) {
    const shown = await getArrows(page, filter);
    // A tablet answers a call to its origin, even if another server has forwarded it.
    const getCalls = (/** @type {typeof all} */ arrows, /** @type {RegExp} */ type) =>
      new Set(
        arrows
          .filter(({ name }) => type.test(name))
          .map(
            ({ name, text, to }) =>
              `${name === "Answer" ? `n${to + 1}` : /origin=(\w+)/.exec(text)?.[1]} ${getCall(text)}`,
          ),
      );
    const expected = getCalls(shown, /^(Read|Write)$/).intersection(getCalls(all, /^Answer$/));
    assert.ok(expected.size > 0);
    assert.deepEqual(getCalls(shown, /^Answer$/), expected, filter);
  }
  assert.deepEqual(
    new Set((await getArrows(page, "kind=Read")).map(({ name }) => name)),
    new Set(["Read", "Answer", "Refused"]),
  );
});

testPage("a malformed filter is refused with its cause, as --only refuses it", writeStoring, async (page) => {
  for (const [filter, cause] of [
    ["time=abc", "takes a period"],
    ["time=1s..abc", "not 'abc'"],
    ["time=1..2", "not '1'"],
    ["time=3s..2s", "ends before it starts"],
    ["txn = 7", "as in txn=7"],
    ["node=clint", "no node 'clint'"],
  ]) {
    await fillInput(page, ".filter", filter);
    assert.ok((await getText(page, ".filter-error")).includes(cause), filter);
    assert.throws(() => run("FIXTURES", "run", "storing", "--trace", "-", "--only", filter), filter);
  }
  await fillInput(page, ".filter", "time=1min..forever");
  assert.equal(await getText(page, ".filter-error"), "");
});

testPage("a field's button selects the messages that have that whole field", writeCluster, async (page) => {
  for (const [query, field] of [
    ["steps=[{kind=read", "kind=read"],
    ["key=t0:(14)", "key=t0:(14)"],
    ["state=pending time=0", "time=0"],
    ["txn=5 participants=[3]", "participants=[3]"],
  ]) {
    await fillInput(page, ".filter", "");
    await fillInput(page, "#search", query);
    await page.focus("#search");
    await page.keyboard.press("Enter");
    assert.ok((await getTexts(page, ".field")).includes(field), field);
    await page.$$eval(
      ".field",
      (all, text) => /** @type {HTMLElement} */ (all.find((one) => one.textContent === text)).click(),
      field,
    );
    const sends = await page.evaluate(
      `panels[0].run.records.filter(({ kind }) => kind === "send").map(({ text, request, index }) =>
         [text.split(/[ {}]/).includes(${JSON.stringify(field)}), request !== 0, panels[0].filter.marks[index] === 2].join())`,
    );
    const cases = new Set(/** @type {string[]} */ (sends));
    // Has the field, is a reply, is shown.
    for (const wrong of ["true,true,false", "true,false,false", "false,false,true"])
      assert.ok(!cases.has(wrong), `${field}: ${wrong}`);
    assert.ok((await getValue(page, ".filter")).endsWith(field));
  }
});

testPage("the search count follows the filter, the heartbeats and the selection", writeStoring, async (page) => {
  const getCount = () => getText(page, "#found");
  await fillInput(page, "#search", "receives Store from");
  assert.equal(await getCount(), "1 found, and 1 hidden");
  await fillInput(page, ".filter", "");
  assert.equal(await getCount(), "2 found");
  await page.focus("#search");
  await page.keyboard.press("Enter");
  assert.equal(await getCount(), "1 of 2");
  await clickText(page, ".key-event", "kept fails");
  assert.equal(await getCount(), "2 found");
  await fillInput(page, "#search", "receives Beat from");
  assert.match(await getCount(), /^\d+ found, all hidden$/);
  await page.click("#heartbeats");
  assert.match(await getCount(), /^\d+ found$/);
});

testPage(
  "search finds each line that the inspector shows",
  () => writeTrace("FAULTLINE", "run", "2pc", "--seed", "3"),
  async (page) => {
    const { kinds, missed } = await queryPanel(page, (panel) => {
      const samples = new Map(
        panel.run.records.map((record) => [`${record.kind} ${record.hazard.slice(0, 8)}`, record]),
      );
      const lines = [...samples.values()].filter((record) => {
        panel.select(record.step, record);
        const line = /** @type {HTMLElement} */ (document.querySelector(".record[aria-current]")).innerText;
        return !panel.search(line.trim()).some(({ step }) => step === record.step);
      });
      return { kinds: [...samples.keys()].join(), missed: lines.map(({ kind, text }) => `${kind} ${text}`) };
    });
    for (const kind of ["send", "receive", "drop", "write", "sync", "point", "state", "fault", "heal", "["])
      assert.ok(kinds.includes(kind), kind);
    assert.deepEqual(missed, []);
  },
);
