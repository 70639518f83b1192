// The key events, their markers, and what a click on them selects.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { clickText, fillInput, getText, getTexts, loadPage, queryPanel, run, testPage, writeTrace } from "./browser.js";

/** @import { Panel } from "../../sim/report/page/panel.js" */

const writeCluster = () => writeTrace("FAULTLINE", "run", "cluster", "--seed", "7");
const writeWide = () => writeTrace("FIXTURES", "run", "wide");

/** Runs in the page. Clicks each entry of the sidebar, and returns what the reader then sees. @param {Panel} panel */
function clickEachEntry({ sidebar, diagram, container }) {
  const selector = ".events > .key-event, .omitted .key-event:nth-child(-n+3), .slice-line:nth-child(20n+1)";
  return [...sidebar.element.querySelectorAll(selector)].map((entry) => {
    /** @type {HTMLElement} */ (entry).click();
    const step = diagram.selected?.step;
    const lane = step && diagram.scene.lanes.get(step.node);
    const x = step ? diagram.view.x(diagram.scene.positions[step.index]) : -1;
    const y = lane ? diagram.canvas.getBoundingClientRect().top + lane.line : -1;
    const { top, bottom } = container.getBoundingClientRect();
    return {
      isSliceLine: entry.matches(".slice-line"),
      text: entry.matches(".slice-line") ? entry.textContent : entry.children[2].textContent,
      event: Number(/#(\d+)/.exec(document.querySelector("#inspector h2")?.textContent ?? "")?.[1] ?? 0),
      record: document.querySelector(".record[aria-current]")?.textContent ?? "",
      isOnScreen:
        !!step && diagram.scene.steps.includes(step) && x > 104 && x < diagram.view.width && y > top && y < bottom,
    };
  });
}

/**
 * For the text of each kind of key event, a pattern for the inspector's highlighted line.
 * @type {Record<string, [RegExp, (...parts: string[]) => string]>}
 */
const expectedRecords = {
  "message fault": [/^(message \S+ #\d+ from (\S+) .*)/, (text, node) => `^${node} fault ${text}$`],
  restart: [/^(\S+) restarts$/, (node) => `^${node} boots $`],
  split: [/ splits into (group \d+)/, (child) => ` range of ${child} `],
  move: [
    /^(group \d+) moves a replica from (\w+).* to (\w+)/,
    (group, from, to) => ` replicas of ${group} (?!.*\\b${from}\\b).*\\b${to}\\b`,
  ],
  addition: [/^(group \d+) adds a replica on (\w+)/, (group, node) => ` replicas of ${group} .*\\b${node}\\b`],
  removal: [/^(group \d+) removes its replica on (\w+)/, (group, node) => ` replicas of ${group} (?!.*\\b${node}\\b)`],
  leader: [/^(\S+) leads (group \d+).*, (term \d+)$/, (node, group, term) => `^${node} ${group} leader, ${term}$`],
  note: [/^(\S+): (.*)/, (node, text) => `^${node} notes ${text}$`],
  reordering: [/^(\S+ receives \S+ from \S+) after (\S+),/, (receipt, other) => `^${receipt} .*overtaken by ${other} `],
  locks: [/ locks for (\S+) and wait/, (subject) => `^\\S+ in doubt ${subject}\\b`],
  release: [/^the locks of (\S+) are free/, (subject) => `^\\S+ no longer in doubt ${subject}\\b`],
  queue: [/^(txn=\d+).* behind those locks$/, (waiter) => `^\\S+ queued ${waiter}\\b`],
  verdict: [/^(\S+) fails$/, (invariant) => ` verdict: ${invariant} `],
  fault: [/^(.*)$/, (text) => `^\\S+ fault ${text}$`],
};

/**
 * Checks that `entry` has selected the event that its text names, and returns its kind.
 * @param {ReturnType<typeof clickEachEntry>[0]} entry @param {number} criticalEvent From the failure file.
 */
function checkEntry({ isSliceLine, text, event, record, isOnScreen }, criticalEvent) {
  if (text.startsWith("STILL BLOCKED")) {
    assert.equal(event, 0, text);
    return "end of run";
  }
  assert.ok(isOnScreen, `'${text}' is not on screen`);
  if (isSliceLine) {
    assert.ok(text.startsWith(`#${event} ${record.split(" ")[0]} `), `'${text}' selects #${event} '${record}'`);
    return "slice line";
  }
  if (text.includes("point of no return")) {
    if (text.includes("left no record")) assert.ok(text.includes(`#${criticalEvent},`) && event > criticalEvent, text);
    else assert.equal(event, criticalEvent, text);
    return "point of no return";
  }
  const [[kind, [pattern, makeExpected]]] = Object.entries(expectedRecords).filter(([, [each]]) => each.test(text));
  assert.match(
    record,
    new RegExp(makeExpected(...(pattern.exec(text) ?? []).slice(1).map(RegExp.escape))),
    `'${text}' selects '${record}'`,
  );
  return kind;
}

testPage(
  "in many traces, each entry selects the event and node that it names, and shows them",
  writeCluster,
  async (page) => {
    const failures = [
      "vote-before-prepare-is-durable",
      "recovery-aborts-live-prepare",
      "commit-old-term-by-count",
      "heartbeat-commits-stale-tail",
      "learner-counts-toward-quorum",
      "split-clobbers-child-vote",
      "vote-omits-own-lease",
    ].map((name) => join(import.meta.dirname, `../data/failures/${name}.json`));
    const commands = [
      ["run", "cluster", "--seed", "7"],
      ["demo"],
      ...failures.map((file) => ["replay", file]),
      ...["2", "3"].flatMap((seed) => ["2pc", "3pc", "raft"].map((scenario) => ["run", scenario, "--seed", seed])),
      ["run", "status-tablet", "--seed", "2"],
      ["run", "raft", "--faults", "none", "--seed", "4"], // It adds, moves and removes replicas.
    ];
    const kinds = new Set();
    for (const command of commands) {
      await loadPage(page, writeTrace("FAULTLINE", ...command));
      const criticalEvent = command[0] === "replay" ? JSON.parse(readFileSync(command[1], "utf8")).no_return : 0;
      for (const index of (await getTexts(page, "h1")).keys())
        for (const entry of await queryPanel(page, clickEachEntry, index))
          kinds.add(checkEntry(entry, Number(criticalEvent)));
    }
    const missing = [...Object.keys(expectedRecords), "point of no return", "slice line"].filter(
      (kind) => !kinds.has(kind),
    );
    assert.deepEqual(missing, []);
  },
);

testPage(
  "an entry reveals its event, though that is filtered out and its lane is off screen",
  writeWide,
  async (page) => {
    for (const filter of ["", "node=n7", "time=0..500ms"]) {
      await fillInput(page, ".filter", filter);
      const entries = await queryPanel(page, clickEachEntry);
      assert.ok(entries.length >= 5);
      for (const entry of entries) checkEntry(entry, 0);
    }
  },
);

testPage(
  "a node is down from the event of its crash to that of its heal, though others share their times",
  writeWide,
  async (page) => {
    await fillInput(page, ".filter", "node=n199");
    await clickText(page, ".key-event", "n199 loses power");
    assert.deepEqual(await getTexts(page, ".state .outage"), ["crash"]);
    const [bandStart, crash, previous] = await queryPanel(page, ({ run, diagram: { scene, selected } }) => {
      const index = scene.steps.findIndex((step) => step.index === selected?.step.index);
      return [
        scene.axis.getExtent(run.data.outages[0])[0],
        ...[index, index - 1].map((each) => scene.getPosition(scene.steps[each])),
      ];
    });
    assert.ok(bandStart === crash && previous < crash);
    await page.keyboard.press("ArrowLeft");
    assert.match(await getText(page, "#inspector"), /at 1\.000000 s[\s\S]*n199 notes is awake/i);
    assert.deepEqual(await getTexts(page, ".state .outage"), []);
    await clickText(page, ".key-event", "n199 restarts");
    assert.deepEqual(await getTexts(page, ".state .outage"), []);
  },
);

testPage(
  "the key events have every outage, split and move, and count what they leave out",
  writeCluster,
  async (page) => {
    const expected = await queryPanel(page, ({ run: { records } }) => ({
      faults: records.filter(({ kind }) => kind === "fault").length,
      outages: records.filter(({ kind, message }) => kind === "fault" && message === 0).length,
      removals: records.filter(({ name }) => name === "move-removing").length,
      parents: [
        ...new Set(
          records.filter(({ name, text }) => name.startsWith("range of") && text !== "").map(({ name }) => name),
        ),
      ].length,
    }));
    const listed = await getTexts(page, ".events > .key-event > :nth-child(3)");
    const count = (/** @type {RegExp} */ pattern) => listed.filter((text) => pattern.test(text)).length;
    assert.ok(expected.outages > 0 && expected.removals > 0);
    assert.equal(count(/loses power|is killed|pauses|cut off|disk/), expected.outages);
    assert.equal(count(/moves a replica|removes its replica/), expected.removals);
    // The table starts with two tablets, and each split adds two.
    assert.equal(count(/ splits into group \d+ and group \d+$/), (expected.parents - 2) / 2);
    assert.equal(count(/^message /), 0);
    assert.ok(
      (await getTexts(page, ".omitted summary")).includes(`${expected.faults - expected.outages} message faults`),
    );
    await clickText(page, ".omitted summary", "message faults");
    await page.click(".omitted[open] .more");
    assert.equal((await getTexts(page, ".omitted[open] .key-event")).length, 200);
  },
);

testPage(
  "an entry whose event is not in the file says so and selects nothing",
  () => writeTrace("FIXTURES", "run", "storing", "--only", "time=2500ms.."),
  async (page) => {
    assert.match(await getText(page, ".key-event.fault:disabled"), /b loses power[\s\S]*not in this file/);
    await page.click(".key-event.fault");
    assert.equal(await getText(page, "#inspector"), "");
  },
);

testPage(
  "crowded markers share a badge that covers their own events, and a click visits them",
  writeCluster,
  async (page) => {
    for (const filter of ["", "txn=100"]) {
      await fillInput(page, ".filter", filter);
      await page.click(".fit");
      const badges = await queryPanel(page, ({ run, diagram: { markers, foreground } }) =>
        markers.badges.map(({ left, right, markers: members }) => ({
          left,
          right,
          ticks: members.map(({ x }) => x),
          events: members.map(({ keyEvent }) => foreground.x(run.records[keyEvent.record].step)),
        })),
      );
      assert.equal(badges.flatMap(({ ticks }) => ticks).length, (await getTexts(page, ".events > .key-event")).length);
      badges.forEach(({ left, right, ticks, events }, index) => {
        assert.deepEqual(ticks, events);
        assert.ok(ticks.every((x) => left < x && x < right) && left > (badges[index - 1]?.right ?? 0));
      });
    }
    const { x, text } = await queryPanel(page, ({ diagram }) => {
      const badge = diagram.markers.badges.find(({ markers }) => markers.length > 1);
      return { x: badge?.center ?? 0, text: `${badge?.markers[0].keyEvent.text}` };
    });
    await page.click(".lanes", { offset: { x, y: 27 } });
    assert.ok((await getText(page, ".key-event[aria-current]")).includes(text));
  },
);

testPage(
  "the failure line stays at the verdict under a time filter, or is absent",
  () => writeTrace("FIXTURES", "run", "storing"),
  async (page) => {
    /** The time at which the bottom of the canvas has the color of a failure, if it has. */
    const findLineTime = () =>
      queryPanel(page, ({ diagram: { canvas, scene, view } }) => {
        const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
        copy?.drawImage(canvas, 0, 2 - canvas.height);
        const pixels = copy?.getImageData(0, 0, canvas.width, 1).data ?? [];
        const x = [...Array(canvas.width).keys()].find((each) => pixels[4 * each] > 2 * pixels[4 * each + 1]);
        return x === undefined ? null : scene.axis.getTimeAt(view.getPositionAt(x + 2));
      });
    const verdictTime = JSON.parse(run("FIXTURES", "run", "storing", "--json")).sim_seconds * 1e9;
    for (const filter of ["", "time=2s.."]) {
      await fillInput(page, ".filter", filter);
      await page.click(".fit");
      assert.ok(Math.abs(Number(await findLineTime()) - verdictTime) < 1e7, filter);
    }
    await fillInput(page, ".filter", "time=0..2500ms");
    await page.click(".fit");
    assert.equal(await findLineTime(), null);
  },
);
