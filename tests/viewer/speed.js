// Times the page of 200,000 events. docs/performance.md has the command.

import { launchBrowser, loadPage, queryPanel, run } from "./browser.js";

run("FIXTURES", "run", "busy", "--only", "time=0..", "--trace", "busy.html");
const browser = await launchBrowser();
const page = await browser.newPage();
await loadPage(page, "busy.html");
const openedAfter = await page.evaluate(() => performance.now());
const session = await page.createCDPSession();
await session.send("Performance.enable");

/** Of the page's process, so that other work on the machine does not count. */
async function cpuMilliseconds() {
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * (metrics.find(({ name }) => name === "ProcessTime")?.value ?? Number.NaN);
}

console.log(`opens in ${Math.round(await cpuMilliseconds())} ms of CPU, ${Math.round(openedAfter)} ms in all`);
for (let zoom = 0; zoom < 6; zoom++) {
  const before = await cpuMilliseconds();
  const { frames, events } = await queryPanel(page, async ({ diagram }) => {
    const frames = 30;
    for (let frame = 0; frame < frames; frame++) {
      diagram.view.moveTo(diagram.view.left - 10 / diagram.view.scale);
      diagram.repaint();
      await new Promise(requestAnimationFrame);
    }
    diagram.zoom(1 / 6);
    return { frames, events: diagram.foreground.steps.length };
  });
  const each = ((await cpuMilliseconds()) - before) / frames;
  console.log(`pans in ${each.toFixed(1)} ms of CPU a frame with ${events} events on screen`);
}
await browser.close();
