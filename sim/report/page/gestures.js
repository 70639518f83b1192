import { formatTime } from "./axis.js";
import { formatCount, truncateText } from "./dom.js";
import { formatAction, getRecordText } from "./inspector.js";

/** @import { Diagram } from "./diagram.js" */
/** @import { Panel } from "./panel.js" */

const MAX_TOOLTIP_LINES = 20;

/** @param {string[]} lines */
function formatTooltip(lines) {
  const shown = lines.slice(0, MAX_TOOLTIP_LINES).map((line) => truncateText(line, 200));
  if (lines.length > shown.length) shown.push(`and ${formatCount(lines.length - shown.length)} more`);
  return shown.join("\n");
}

/** @param {Diagram} diagram @param {number} x @param {number} y */
function getTooltipLines({ foreground, markers, scene, map, view, canvas }, x, y) {
  const { run, axis } = scene;
  const marked = markers.findMarkersAt(x, y);
  if (marked.length > 0)
    return marked.map(({ number, keyEvent }) => `${number}. ${formatTime(keyEvent.time)} ${keyEvent.text}`);
  const step = foreground.findStepAt(x, y);
  if (step) return run.getRecords(step).map((record) => `${formatAction(record, run)} ${getRecordText(record)}`);
  const position = view.getPositionAt(x);
  const time = axis.getTimeAt(position);
  const tile = map.findTileAt(time, y - canvas.clientHeight + map.height);
  if (tile) return [map.describe(tile, run)];
  const lane = [...scene.lanes.values()].find(({ top, bottom }) => top <= y && y < bottom);
  const bars = lane?.rows.flat().filter(({ from, to }) => from <= position && position <= to) ?? [];
  const outages = run.data.outages.filter((outage) => {
    const [from, to] = axis.getExtent(outage);
    return outage.node === lane?.node && axis.covers(outage.start, outage.end) && from <= position && position <= to;
  });
  return [...outages.map(({ description }) => description), ...bars.map(({ label }) => label)];
}

/** Repeated clicks on a badge select its key events in turn. @param {Panel} panel @param {number} x @param {number} y */
function selectAt(panel, x, y) {
  const { markers, foreground, selected } = panel.diagram;
  const marked = markers.findMarkersAt(x, y);
  if (marked.length === 0) return panel.select(foreground.findStepAt(x, y));
  const current = marked.findLastIndex(({ keyEvent }) => keyEvent.record === selected?.record?.index);
  panel.selectKeyEvent(marked[(current + 1) % marked.length].keyEvent);
}

/** Drag pans, the wheel pans or zooms, and a click selects. @param {Panel} panel */
export function addPointerListeners(panel) {
  const { diagram } = panel;
  const { canvas, overview, view } = diagram;
  let drag = { x: 0, left: 0, moved: false };
  canvas.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, left: view.left, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) {
      canvas.title = formatTooltip(getTooltipLines(diagram, event.offsetX, event.offsetY));
      return;
    }
    drag.moved ||= Math.abs(event.clientX - drag.x) > 3;
    view.moveTo(drag.left - (event.clientX - drag.x) / view.scale);
    diagram.repaint();
  });
  canvas.addEventListener("click", (event) => {
    if (!drag.moved) selectAt(panel, event.offsetX, event.offsetY);
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
      if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(-event.deltaY / 250), event.offsetX);
      else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
        view.moveTo(view.left + sideways / view.scale);
      else return;
      event.preventDefault();
      diagram.repaint();
    },
    { passive: false },
  );
  const scrub = (/** @type {PointerEvent} */ event) => {
    if (event.buttons !== 1) return;
    overview.setPointerCapture(event.pointerId);
    view.center((event.offsetX / overview.clientWidth) * view.length);
    diagram.repaint();
  };
  overview.addEventListener("pointerdown", scrub);
  overview.addEventListener("pointermove", scrub);
}
