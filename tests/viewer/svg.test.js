// SVG files in Chromium, librsvg and ImageMagick's own renderer.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { loadPage, outputDirectory, run, testPage } from "./browser.js";

/** @import { Page } from "puppeteer-core" */

/** Runs a converter, which must neither fail nor warn. @param {string} program @param {string[]} words */
function convert(program, ...words) {
  const { status, stdout, stderr, error } = spawnSync(program, words, { cwd: outputDirectory, maxBuffer: 1 << 26 });
  assert.deepEqual([error, status, `${stderr}`], [undefined, 0, ""], `${program} ${words.join(" ")}`);
  return stdout;
}

/** The mean red, green and blue of each cell of a 40 by 40 grid over an image. @param {string} name */
function getCellColors(name) {
  return convert("convert", name, "-background", "white", "-flatten", "-scale", "40x40!", "-depth", "8", "rgb:-");
}

/** Checks that the converters draw what Chromium does. Fonts differ a little, so this compares cells. @param {Page} page @param {string} name */
async function checkRenderersAgree(page, name) {
  await loadPage(page, name);
  const size = await page.$eval("svg", ({ viewBox: { baseVal } }) => ({
    width: baseVal.width,
    height: baseVal.height,
  }));
  const viewport = page.viewport();
  await page.setViewport(size);
  await page.screenshot({ path: join(outputDirectory, "chromium.png") });
  await page.setViewport(viewport);
  const expected = getCellColors("chromium.png");
  assert.ok(expected.filter((value) => value < 235).length > expected.length / 20, `${name} is blank`);
  convert("rsvg-convert", "--output", "rsvg.png", name);
  for (const image of ["rsvg.png", `msvg:${name}`]) {
    const differences = [...getCellColors(image)].map((value, index) => Math.abs(value - expected[index]));
    const mean = differences.reduce((sum, each) => sum + each) / differences.length;
    assert.ok(
      mean < 3 && Math.max(...differences) < 70,
      `${name} as ${image}: mean ${mean}, max ${Math.max(...differences)}`,
    );
  }
}

testPage(
  "a trace looks the same in each renderer, and only browsers turn it dark",
  () => {
    run("FAULTLINE", "demo", "--trace", "demo.svg");
    return "demo.svg";
  },
  async (page) => {
    const getBackground = () => page.$eval("rect", (rectangle) => getComputedStyle(rectangle).fill);
    assert.equal(await getBackground(), "rgb(255, 255, 255)");
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    const darkBackground = await getBackground();
    await page.emulateMediaFeatures([]);
    assert.equal(darkBackground, "rgb(16, 20, 27)");
    await checkRenderersAgree(page, "demo.svg");
  },
);

testPage(
  "markup in names stays text in SVG, in each renderer",
  () => {
    run("FIXTURES", "run", "awkward", "--trace", "awkward.svg");
    return "awkward.svg";
  },
  async (page) => {
    assert.deepEqual(await page.$$("img, parsererror"), []);
    assert.match(await page.$eval("svg", ({ textContent }) => textContent), /<\/script> fails: <\/script><img/);
    await checkRenderersAgree(page, "awkward.svg");
  },
);

testPage(
  "the plots of experiments look the same in each renderer",
  () => {
    run("FAULTLINE", "experiment", "balance", "--set", "keys=2000", "--set", "trials=1");
    return "balance.svg";
  },
  (page) => checkRenderersAgree(page, "balance.svg"),
);

testPage(
  "the picture of compare looks the same in each renderer",
  () => {
    run("FAULTLINE", "compare", "2pc", "3pc", "--runs", "1");
    return "compare.svg";
  },
  (page) => checkRenderersAgree(page, "compare.svg"),
);
