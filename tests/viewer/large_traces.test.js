// Many events, and notes as real programs print them.

import assert from "node:assert/strict";
import { clickText, fillInput, getText, getTexts, queryPanel, testPage, writeTrace } from "./browser.js";

/** @import { Page } from "puppeteer-core" */

const writeLogging = () => writeTrace("FIXTURES", "run", "logging");

/** @param {Page} page @param {string} query */
async function selectFirstMatch(page, query) {
  await fillInput(page, "#search", query);
  await page.focus("#search");
  await page.keyboard.press("Enter");
}

testPage(
  "200,000 events open at their end and can be dragged",
  () => writeTrace("FIXTURES", "run", "busy", "--only", "time=0.."),
  async (page) => {
    assert.match(await getText(page, ".notice"), /of 200,0\d\d events/);
    const countLaterSteps = () =>
      queryPanel(page, ({ run, diagram }) => run.steps.length - 1 - (diagram.foreground.steps.at(-1)?.index ?? 0));
    assert.equal(await countLaterSteps(), 0);
    await page.mouse.move(300, 300);
    await page.mouse.down();
    await page.mouse.move(900, 300);
    await page.mouse.up();
    assert.ok((await countLaterSteps()) > 10);
  },
);

testPage("a picker and a list say how many items they leave out", writeLogging, async (page) => {
  const options = await page.$$eval("[aria-label=Transaction] option", (all) => all.map(({ text }) => text));
  assert.deepEqual(options.slice(-2), ["499", "2,500 more, up to txn=2999: type one"]);
  await fillInput(page, ".filter", "");
  await clickText(page, "[role=tab]", "Notes");
  const lineCount = (await getTexts(page, ".note-line")).length;
  assert.deepEqual(await getTexts(page, ".notes .more"), [
    `${(4002 - lineCount).toLocaleString("en")} earlier: show more`,
  ]);
  await page.click(".notes .more");
  assert.equal((await getTexts(page, ".note-line")).length, lineCount + 100);
});

testPage("the notes follow the selection and the filter, and select their own line", writeLogging, async (page) => {
  await fillInput(page, ".filter", "");
  await clickText(page, "[role=tab]", "Notes");
  await selectFirstMatch(page, "burst line 777");
  for (const selector of [".note-line[aria-current]", ".record[aria-current]"]) {
    assert.match(await getText(page, selector), /burst line 777$/);
    assert.ok(await (await page.$(selector))?.isIntersectingViewport({ threshold: 0.9 }), selector);
  }
  assert.ok((await getTexts(page, ".record")).length <= 100);
  await fillInput(page, ".filter", '"checkpoint 12 complete"');
  assert.equal((await getTexts(page, ".note-line")).length, 1);
  await page.click(".note-line");
  assert.match(await getText(page, ".record[aria-current]"), /checkpoint 12 complete/);
});

testPage("long, multi-line and quoted text stays readable text", writeLogging, async (page) => {
  await selectFirstMatch(page, "</b>' from account");
  assert.equal(await getText(page, ".record"), "client notes SELECT '<b>x</b>'\n  FROM account\n WHERE id=7");
  await selectFirstMatch(page, "needle");
  assert.ok((await getText(page, ".record")).length < 2000);
  await page.click(".expand");
  assert.match(await getText(page, ".record"), /x needle y+\.\.\. \(220,013 bytes in all/);
  assert.ok(await page.evaluate(() => document.body.scrollWidth <= innerWidth));
  await selectFirstMatch(page, "sends Segment");
  const [field, ...others] = await getTexts(page, ".field");
  assert.deepEqual([field, others], ['data="SET a=1 Json{\\"k\\": (1}\\x0d\\x0aGET"', []]);
  await fillInput(page, ".filter", "GET");
  assert.match(await getText(page, ".notice"), /^Showing 3 of/);
  await page.click(".field");
  await fillInput(page, ".filter", `${field} node=server`);
  assert.deepEqual(await queryPanel(page, ({ diagram }) => diagram.scene.arrivals.map(({ send }) => send?.label)), [
    "Segment",
  ]);
});
