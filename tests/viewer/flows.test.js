// The main flows of the pages, which run in Chromium and in Firefox.

import assert from "node:assert/strict";
import {
  clickText,
  fillInput,
  getAddress,
  getText,
  getTexts,
  getValue,
  loadPage,
  queryPanel,
  run,
  testPage,
  writeTrace,
} from "./browser.js";

/** @import { Page } from "puppeteer-core" */

/** @param {string} world */
const fixture = (world) => () => writeTrace("FIXTURES", "run", world);
const writeDemo = () => writeTrace("FAULTLINE", "demo");

testPage(
  "a page opens at its violation; a click shows fields, state and the causal past",
  fixture("storing"),
  async (page) => {
    assert.match(await getText(page, ".outcome"), /kept fails\s+txn 7 is gone/);
    assert.equal(await getValue(page, ".filter"), "txn=7");
    const offset = await queryPanel(page, ({ diagram: { foreground } }) => ({
      x: foreground.x(foreground.steps[1]),
      y: foreground.y(foreground.steps[1]),
    }));
    await page.click(".lanes", { offset });
    assert.match(
      await getText(page, "#inspector"),
      /a receives Store from client\s*txn=7[\s\S]*in doubt txn=7\s+locks x/,
    );
    const past = await queryPanel(page, ({ run, diagram }) =>
      run.steps.filter(({ index }) => diagram.selected?.past[index]).map(({ node }) => run.getName(node)),
    );
    assert.deepEqual(past.sort(), ["a", "a", "client"]);
  },
);

testPage(
  "the keyboard steps, follows causes and zooms, and the URL restores the selection",
  fixture("storing"),
  async (page) => {
    for (const key of /** @type {const} */ (["ArrowRight", "ArrowDown", "ArrowRight"])) await page.keyboard.press(key);
    assert.match(await getText(page, "#inspector"), /a has synced stored/);
    const link = await getAddress(page);
    for (const key of /** @type {const} */ (["ArrowLeft", "ArrowUp"])) await page.keyboard.press(key);
    assert.match(await getText(page, "#inspector"), /client sends Store to a/);
    const scale = await queryPanel(page, ({ diagram }) => diagram.view.scale);
    await page.keyboard.press("+");
    assert.equal(await queryPanel(page, ({ diagram }) => diagram.view.scale), 2 * scale);
    await loadPage(page, link);
    assert.match(await getText(page, "#inspector"), /a has synced stored/);
    await page.keyboard.press("Escape");
    assert.equal(await getText(page, "#inspector"), "");
  },
);

testPage("a line of the causal slice selects its record", fixture("storing"), async (page) => {
  await clickText(page, "[role=tab]", "Causal slice");
  await clickText(page, ".slice-line", "writes stored: txn=7");
  assert.match(await getText(page, ".record[aria-current]"), /a writes stored\s*txn=7\b/);
});

testPage("pickers and typing filter, heartbeats unfold and search finds", fixture("storing"), async (page) => {
  const countArrows = () => queryPanel(page, ({ diagram }) => diagram.scene.arrivals.length);
  await page.select("[aria-label=Transaction]", "txn=70");
  await page.select("[aria-label=Node]", "node=client");
  assert.equal(await getValue(page, ".filter"), "txn=70 node=client");
  assert.equal(await countArrows(), 2);
  await fillInput(page, ".filter", "");
  assert.equal(await countArrows(), 5);
  await page.click("#heartbeats");
  assert.ok((await countArrows()) > 80);
  await page.click("#linear");
  await page.type("#search", "SYNC stored\n");
  assert.equal(await getText(page, "#found"), "1 of 2");
  await page.type(".filter", "txn=(");
  assert.match(await getText(page, ".notice"), /Nothing matches/);
});

testPage("the demo shows both protocols, and a key event selects the crash", writeDemo, async (page) => {
  const [upper, lower] = await getTexts(page, ".run");
  assert.match(upper, /Two-phase commit[\s\S]*is blocked for 60s/);
  assert.match(lower, /Status tablet[\s\S]*is blocked for [\d.]+s/);
  await page.click(".key-event.fault");
  assert.match(await getText(page, "#inspector"), /reaches before-decision[\s\S]*loses power/);
});

/** All that the reader sees of the demo's two panels. @param {Page} page */
async function describeView(page) {
  const describePanel = (/** @type {number} */ index) =>
    queryPanel(
      page,
      ({ diagram: { view }, filterBox, sidebar, container }) => [
        filterBox.value,
        view.left.toFixed(1),
        view.scale.toFixed(2),
        sidebar.activeTab,
        Math.round(container.scrollTop),
      ],
      index,
    );
  return [await describePanel(0), await describePanel(1), await getTexts(page, "#inspector, #found, .notice")];
}

testPage(
  "a copied address keeps the zoom, pan, scroll, search, tab and filter of each panel",
  writeDemo,
  async (page) => {
    await fillInput(page, ".run:last-child .filter", "node=n1");
    await fillInput(page, ".filter", "");
    await fillInput(page, "#search", "receives");
    await clickText(page, ".run:last-child [role=tab]", "Notes");
    await page.click(".key-event.fault");
    for (const button of [".in", ".in", ".in", ".in", ".run:last-child .in"]) await page.click(button);
    await page.$eval("main", (main) => main.scrollTo(0, 0));
    const left = await queryPanel(page, ({ diagram }) => diagram.view.left);
    await page.mouse.move(800, 250);
    await page.mouse.down();
    await page.mouse.move(300, 250);
    await page.mouse.up();
    assert.ok((await queryPanel(page, ({ diagram }) => diagram.view.left)) > left);
    await page.$eval("main", (main) => main.scrollTo(0, 20));
    assert.equal(await queryPanel(page, ({ container }) => container.scrollTop), 20);
    const expected = await describeView(page);
    await loadPage(page, await getAddress(page));
    assert.deepEqual(await describeView(page), expected);
  },
);

testPage("a split is on the tablet map, and an invalid history shows its cycle", fixture("splitting"), async (page) => {
  assert.deepEqual(
    await queryPanel(page, ({ run, diagram: { map } }) =>
      map.tiles.filter(({ start, end }) => start < end).map((tile) => map.describe(tile, run)),
    ),
    ["tablet 1: a leads; on a b; all", "tablet 2: a leads; on a b; below m", "tablet 3: b leads; on a b; from m"],
  );
  assert.match(await getText(page, ".cycle"), /Operation[\s\S]*rw[\s\S]*Operation[\s\S]*rw/);
});

testPage("awkward names and payloads stay text", fixture("awkward"), async (page) => {
  const markup = `</script><img src=x onerror=alert(1)><!--"'&;%%\\\uFFFD`;
  for (const key of /** @type {const} */ (["ArrowRight", "ArrowDown"])) await page.keyboard.press(key);
  assert.ok((await getText(page, "#inspector")).includes(markup));
  for (const tab of ["Key events", "Causal slice", "Notes"]) {
    await clickText(page, "[role=tab]", tab);
    assert.ok((await getText(page, ".tab-content:not([hidden])")).includes(markup), tab);
  }
  const node = await page.$eval("[aria-label=Node] option:last-child", (option) => option.value);
  await page.select("[aria-label=Node]", node);
  assert.match(await getText(page, ".notice"), /^Showing/);
  assert.deepEqual(await getTexts(page, "img"), []);
});

testPage(
  "markup in names is escaped in a sweep's report, which links to the trace",
  () => {
    run("FIXTURES", "sweep", "awkward", "--jobs", "1");
    return "faultline-out/report.html";
  },
  async (page) => {
    assert.match(await getText(page, ".invariant"), /<\/script>: 1 run failed[\s\S]*<img src=x[\s\S]* replay /);
    await Promise.all([page.waitForNavigation(), clickText(page, "a", "see the trace")]);
    assert.match(await getText(page, ".outcome"), /<\/script> fails/);
  },
);
