// Starts a browser, runs the programs that write pages, and reads those pages.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { Browser, Page } from "puppeteer-core" */
/** @import { Panel } from "../../sim/report/page/panel.js" */

// The largest page takes two CPU seconds, and the machine may be busy with a build.
const LOAD_TIMEOUT_MS = 120_000;

export const outputDirectory = mkdtempSync(join(tmpdir(), "faultline-pages-"));
process.on("exit", () => rmSync(outputDirectory, { recursive: true }));

/** @param {string} variable An environment variable that may name the program. @param {string} name */
function findProgram(variable, name) {
  return process.env[variable] ?? execFileSync("which", [name], { encoding: "utf8" }).trim();
}

/** Starts Chromium, or Firefox if TEST_BROWSER is "firefox". */
export function launchBrowser() {
  const defaultViewport = { width: 1440, height: 900 };
  if (process.env.TEST_BROWSER === "firefox")
    return puppeteer.launch({
      browser: "firefox",
      executablePath: findProgram("FIREFOX", "firefox-esr"),
      defaultViewport,
    });
  // Chromium's sandbox does not start as root, which is usual in a container.
  const args = ["--no-sandbox", "--disable-gpu", "--disable-quic"];
  return puppeteer.launch({ executablePath: findProgram("CHROMIUM", "chromium"), args, defaultViewport, pipe: true });
}

/** Runs a program in `outputDirectory`, and returns its output. @param {"FAULTLINE" | "FIXTURES"} program @param {string[]} words */
export function run(program, ...words) {
  const { status, stdout, stderr } = spawnSync(`${process.env[program]}`, words, {
    cwd: outputDirectory,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (status !== 0 && status !== 1) throw new Error(`${program} ${words.join(" ")}: ${stderr}`);
  return stdout;
}

/** @type {Map<string, string>} */
const filesByCommand = new Map();

/** Runs a command with --trace unless it has run already, and returns the page's name. @param {"FAULTLINE" | "FIXTURES"} program @param {string[]} words */
export function writeTrace(program, ...words) {
  return filesByCommand.getOrInsertComputed(JSON.stringify([program, words]), () => {
    const name = `trace${filesByCommand.size}.html`;
    run(program, ...words, "--trace", name);
    return name;
  });
}

/** Loads a file of `outputDirectory`, or a URL, afresh. @param {Page} page @param {string} name */
export async function loadPage(page, name) {
  const url = new URL(name, `${pathToFileURL(outputDirectory)}/`).href;
  // A URL that differs only in its fragment would not load again.
  if (page.url().split("#")[0] === url.split("#")[0]) await page.goto("about:blank");
  await page.goto(url, { timeout: LOAD_TIMEOUT_MS });
  await waitForPaint(page);
}

/** @type {Promise<Browser> | undefined} */
let sharedBrowser;
/** @type {Page | undefined} */
let sharedPage;
/** Errors, console messages, dialogs, and all requests except for local pages and data: URLs. @type {string[]} */
const problems = [];
let hasCleanUpHook = false;

async function openTab() {
  sharedBrowser ??= launchBrowser();
  const page = await (await sharedBrowser).newPage();
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(`${error instanceof Error ? error.stack : error}`));
  page.on("dialog", (dialog) => {
    problems.push(dialog.message());
    dialog.dismiss();
  });
  page.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith("data:") && !(request.isNavigationRequest() && /^(file|about):/.test(url))) problems.push(url);
  });
  return page;
}

/**
 * Defines a test, which also fails on a console message, a dialog or a request. The tests share one tab.
 * @param {string} name @param {() => string} writePage Returns the file's name. @param {(page: Page) => Promise<void>} drive
 */
export function testPage(name, writePage, drive) {
  if (!hasCleanUpHook) after(async () => (await sharedBrowser)?.close());
  hasCleanUpHook = true;
  test(name, async () => {
    try {
      sharedPage ??= await openTab();
      await loadPage(sharedPage, writePage());
      await drive(sharedPage);
      await waitForPaint(sharedPage);
    } finally {
      assert.deepEqual(problems.splice(0), []);
    }
  });
}

/** @param {Page} page */
export function waitForPaint(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/**
 * Evaluates `query` on a panel of the page, since a canvas has no DOM to inspect.
 * @template Result
 * @param {Page} page @param {(panel: Panel) => Result} query
 * @returns {Promise<Awaited<Result>>}
 */
export async function queryPanel(page, query, panelIndex = 0) {
  await waitForPaint(page);
  return /** @type {Awaited<Result>} */ (await page.evaluate(`(${query})(panels[${panelIndex}])`));
}

/** The rendered text of each element that matches `selector`. @param {Page} page @param {string} selector */
export function getTexts(page, selector) {
  return page.$$eval(selector, (elements) => elements.map((element) => /** @type {HTMLElement} */ (element).innerText));
}

/** @param {Page} page @param {string} selector */
export async function getText(page, selector) {
  const [text] = await getTexts(page, selector);
  assert.notEqual(text, undefined, `no element matches ${selector}`);
  return text;
}

/** Clicks the first element that matches `selector` and contains `text`. @param {Page} page @param {string} selector @param {string} text */
export async function clickText(page, selector, text) {
  const index = await page.$$eval(
    selector,
    (all, part) => all.findIndex((one) => one.textContent.includes(part)),
    text,
  );
  assert.ok(index >= 0, `no ${selector} contains '${text}'`);
  const element = await page.evaluateHandle((query, nth) => document.querySelectorAll(query)[nth], selector, index);
  await element.click();
}

/** Replaces the text of an input at once, as pasting does. @param {Page} page @param {string} selector @param {string} text */
export function fillInput(page, selector, text) {
  return page.$eval(
    selector,
    (input, value) => {
      Object.assign(input, { value }).dispatchEvent(new Event("input"));
    },
    text,
  );
}

/** @param {Page} page @param {string} selector */
export function getValue(page, selector) {
  return page.$eval(selector, (input) => /** @type {HTMLInputElement} */ (input).value);
}

/** The page's URL, once it holds the latest change. @param {Page} page */
export async function getAddress(page) {
  await waitForPaint(page);
  await page.waitForFunction("!address.isStale");
  return page.evaluate(() => location.href);
}
