// The links and commands that lead from a page to a run.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clickText, getText, getTexts, loadPage, outputDirectory, run, testPage, writeTrace } from "./browser.js";

/** Runs a command as a shell does, and returns the digest of its run. @param {string} command */
function getDigest(command) {
  return JSON.parse(spawnSync(`${command} --json`, { shell: true, cwd: outputDirectory, encoding: "utf8" }).stdout)
    .digest;
}

const passingRun = ["run", "2pc", "--set", "clients=2", "--seed", "5"];

testPage(
  "the replay command of each panel repeats its run",
  () => writeTrace("FAULTLINE", ...passingRun),
  async (page) => {
    assert.equal(
      getDigest(await getText(page, ".replay-command")),
      JSON.parse(run("FAULTLINE", ...passingRun, "--json")).digest,
    );
    const failingRun = ["run", "2pc", "--bug", "never-inquire", "--seed", "3", "--out", "with space"];
    await loadPage(page, writeTrace("FAULTLINE", ...failingRun));
    const [shrunk, original] = (await getTexts(page, ".replay-command")).map(getDigest);
    assert.equal(original, JSON.parse(run("FAULTLINE", ...failingRun, "--json")).digest);
    assert.ok(shrunk && shrunk !== original);
  },
);

testPage(
  "merge into a new directory links to the trace and shows the settings, even of shards that 0.4.1 wrote",
  () => {
    const sweep = [
      "sweep",
      "2pc",
      "--bug",
      "never-inquire",
      "--set",
      "clients=2",
      "--runs",
      "8",
      "--jobs",
      "1",
      "--no-shrink",
    ];
    for (const shard of ["1", "2"]) run("FAULTLINE", ...sweep, "--shard", `${shard}/2`, "--out", "shards");
    for (const name of readdirSync(join(outputDirectory, "shards")).filter((each) => each.endsWith(".sweep"))) {
      const path = join(outputDirectory, "shards", name);
      const { settings, ...record } = JSON.parse(readFileSync(path, "utf8"));
      assert.ok(settings);
      writeFileSync(path, JSON.stringify(record));
    }
    run("FAULTLINE", "merge", "shards", "--out", "new/directory");
    return "new/directory/report.html";
  },
  async (page) => {
    assert.match(await getText(page, "h1 + p"), /--bug never-inquire --set clients=2/);
    await Promise.all([page.waitForNavigation(), clickText(page, "a", "see the trace")]);
    assert.match(await getText(page, ".replay-command"), / replay shards\/2pc-/);
  },
);
