// One run's lines. A run can have millions, so the page holds a stretch of them, which moves with the reader.

import {readLines} from './api.js';
import {clock, copyOf, find, isEnabled, onPress, setEnabled, setText} from './dom.js';

/**
 * @typedef {import('./api.js').Line} Line
 * @typedef {import('./api.js').LogPage} LogPage
 * @typedef {{sequence: number, size: number, element: HTMLElement}} Row
 */

const LINES_HELD = 5000;
const CHARACTERS_HELD = 640_000;
/** How many of the sandbox's answers reach either bound. */
const PAGES_HELD = 10;

const pane = find('#log');
const list = find('#lines');
const lineField = /** @type {HTMLInputElement} */ (find('#line-number'));

/** What is held of one run. Another run, or a jump, gets a new one, and answers for the old are dropped. */
class Stretch {
  /**
   * @param {string} runId
   * @param {number} total
   * @param {number} firstLine Counts from 1. Without it, the stretch follows the run's end.
   */
  constructor(runId, total, firstLine = 0) {
    this.runId = runId;
    this.total = total;
    this.firstLine = firstLine;
    this.following = !firstLine;
    /** @type {Row[]} */
    this.rows = [];
    /** How many of the run's lines precede the rows. */
    this.earlier = 0;
    /** The run's total when `earlier` was last known to be right. */
    this.checkedAt = 0;
    this.loading = false;
  }

  get later() {
    return this.total - this.earlier - this.rows.length;
  }
}

/** How many of the rows it takes to reach a bound. Infinity if they all fall short. */
function enough(/** @type {Row[]} */ rows) {
  let size = 0;
  const last = rows.findIndex((row, n) => (size += row.size) >= CHARACTERS_HELD || n + 1 >= LINES_HELD);
  return last < 0 ? Infinity : last + 1;
}

let held = new Stretch('', 0);
let answering = false;
let lastScrollTop = 0;
/** The first row in view, for the pane's width. At another width the lines wrap anew. */
const bookmark = {
  width: 0,
  row: /** @type {Row|undefined} */ (undefined)
};

function hasSelection() {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.containsNode(list, true);
}

function roomBelow() {
  return pane.scrollHeight - pane.scrollTop - pane.clientHeight;
}

/** The index of the row at this distance below the pane's top edge, or of the nearest. */
function rowAt(/** @type {number} */ distance) {
  const next = held.rows.findIndex(row => row.element.offsetTop > pane.scrollTop + distance);
  return next < 0 ? held.rows.length - 1 : Math.max(next - 1, 0);
}

/** Scrolling up or selecting ends the following, and coming back to the last line resumes it. */
function watchReader() {
  // A new width moves the scroll position too, until `keepPlaceAtNewSize` has put it back.
  if (!held.rows.length || bookmark.width !== pane.clientWidth) return;
  if (hasSelection()) {
    held.following = false;
  } else if (roomBelow() < 2) {
    held.following ||= held.later <= 0;
  } else if (pane.scrollTop < lastScrollTop) {
    held.following = false;
  }
  lastScrollTop = pane.scrollTop;
}

function keepEndInView() {
  if (held.following) pane.scrollTop = pane.scrollHeight;
  lastScrollTop = pane.scrollTop;
}

/** @param {Line} line */
function rowFor({sequence, timestamp, source, message}) {
  const element = copyOf('#line-template');
  element.classList.add(message.startsWith('[pillion] ') ? 'pillion' : source);
  setText(find('time', element), clock(new Date(timestamp)));
  setText(find('span', element), message);
  return {sequence, size: message.length, element};
}

/** Puts each line that is new in its place. */
function insert(/** @type {Line[]} */ lines) {
  let at = 0;
  for (const line of lines) {
    while (held.rows[at]?.sequence < line.sequence) ++at;
    if (held.rows[at]?.sequence === line.sequence) continue;
    const row = rowFor(line);
    list.insertBefore(row.element, held.rows[at]?.element ?? null);
    held.rows.splice(at, 0, row);
  }
}

/** Drops rows beyond the bound from one end, but none that is near the view, and none under a selection. */
function trim(/** @type {'top'|'bottom'} */ end) {
  if (hasSelection()) return;
  const {rows} = held;
  const margin = 3 * pane.clientHeight;
  let dropped;
  if (end === 'top') {
    const surplus = rows.length - enough([...rows].reverse());
    dropped = rows.splice(0, Math.min(surplus, rowAt(-margin)));
    held.earlier += dropped.length;
  } else {
    dropped = rows.splice(Math.max(enough(rows), rowAt(pane.clientHeight + margin) + 1));
  }
  for (const row of dropped) row.element.remove();
}

/** Changes the rows without moving the text in view, unless the reader follows the end. */
function keepingPlace(/** @type {() => void} */ change) {
  const anchor = held.rows[rowAt(0)]?.element;
  const top = () => anchor?.getBoundingClientRect().top ?? 0;
  const before = top();
  change();
  if (!held.following && Math.abs(top() - before) >= 1) pane.scrollTop += top() - before;
  keepEndInView();
}

/**
 * @param {LogPage} page
 * @param {'top'|'bottom'} trimmedEnd
 */
function add(page, trimmedEnd) {
  keepingPlace(() => insert(page.lines));
  keepingPlace(() => trim(trimmedEnd));
}

/** Throws if the reader has gone elsewhere meanwhile. */
async function read(/** @type {string} */ query) {
  const asker = held;
  const page = await readLines(held.runId, query);
  if (asker !== held) throw new Error('no longer wanted');
  watchReader();
  held.total = page.total;
  return page;
}

async function loadFirstRows() {
  const page = await read(held.firstLine ? `line=${held.firstLine}` : '');
  list.replaceChildren();
  Object.assign(held, {earlier: page.earlier, checkedAt: page.total, firstLine: 0});
  add(page, 'top');
  if (!held.following) pane.scrollTop = page.earlier ? list.offsetTop : 0;
}

async function loadEarlier() {
  const page = await read(`before=${held.rows[0].sequence}`);
  held.earlier = page.earlier;
  add(page, 'bottom');
}

/** Pillion sends a line again later if Core failed on it, so one can arrive behind its successors. */
async function loadStragglers() {
  const last = held.rows[held.rows.length - 1].sequence;
  let page = await read(`after=${held.rows[0].sequence - 1}`);
  held.earlier = page.earlier;
  for (;;) {
    keepingPlace(() => insert(page.lines.filter(line => line.sequence <= last)));
    const reached = page.lines.at(-1)?.sequence ?? last;
    if (reached >= last) return;
    page = await read(`after=${reached}`);
  }
}

function wantsLater() {
  return held.following || roomBelow() < pane.clientHeight || enough(held.rows) === Infinity;
}

async function loadLater() {
  const page = await read(`after=${held.rows[held.rows.length - 1].sequence}`);
  const stragglers = page.earlier - held.earlier - held.rows.length;
  const tooFarBehind = held.following && held.later > PAGES_HELD * page.lines.length;
  if (stragglers > 0) return loadStragglers();
  if (stragglers < 0 || tooFarBehind) return jump();
  held.checkedAt = page.total;
  if (wantsLater()) add(page, 'top');
}

function nextLoad() {
  if (!answering || !held.total) return undefined;
  if (!held.rows.length) return loadFirstRows;
  if (held.earlier > 0 && pane.scrollTop < pane.clientHeight) return loadEarlier;
  return held.checkedAt !== held.total || (held.later > 0 && wantsLater()) ? loadLater : undefined;
}

function drawPosition() {
  const {rows, earlier, total, following} = held;
  const count = (/** @type {number} */ number) => number.toLocaleString('en');
  const [first, last] = [rowAt(1), rowAt(pane.clientHeight - 1)].map(index => count(earlier + index + 1));
  const range = first === last ? `Line ${first}` : `Lines ${first}–${last}`;
  const position = `${range} of ${count(total)}${following && answering ? ', following' : ''}`;
  if (rows.length || !total) setText(find('#position'), total ? position : '');
  if (bookmark.width === pane.clientWidth) bookmark.row = rows[rowAt(1)];
}

function keepPlaceAtNewSize() {
  if (bookmark.width !== pane.clientWidth && bookmark.row?.element.isConnected)
    pane.scrollTop = bookmark.row.element.offsetTop;
  bookmark.width = pane.clientWidth;
  keepEndInView();
}

/** Loads what the reader's place calls for, an answer at a time, so that the page responds in between. */
async function update() {
  const stretch = held;
  drawPosition();
  if (stretch.loading) return;
  stretch.loading = true;
  try {
    for (let load; stretch === held && (load = nextLoad());) {
      await load();
      drawPosition();
    }
  } catch (error) {
    // The next state that is drawn tries again, or says that the sandbox is not answering.
    console.debug(error);
  }
  stretch.loading = false;
}

/** Goes to a line by its number, or to the end. The old rows stay in view until the new ones are here. */
function jump(line = 0) {
  held = new Stretch(held.runId, held.total, Math.min(line, held.total));
  update();
}

/** Whether the reader has left the end of the run that is shown, or has selected some of it. */
export function isBeingRead() {
  watchReader();
  return !held.following;
}

/**
 * @param {import('./api.js').Run|undefined} run
 * @param {boolean} sandboxAnswers
 */
export function drawLog(run, sandboxAnswers) {
  const {runId, lines} = run ?? {runId: '', lines: 0};
  answering = sandboxAnswers;
  watchReader();
  if (runId !== held.runId || (!lines && held.rows.length)) {
    held = new Stretch(runId, lines);
    list.replaceChildren();
  }
  if (answering) held.total = lines;
  for (const control of ['#first', '#latest', '#line-number'])
    setEnabled(find(control), answering && lines > 0);
  lineField.readOnly = !isEnabled(lineField);
  update();
}

onPress(find('#first'), () => jump(1));
onPress(find('#latest'), () => jump());
find('#go-to').addEventListener('submit', event => {
  event.preventDefault();
  if (isEnabled(lineField) && lineField.value) jump(lineField.valueAsNumber);
});
pane.addEventListener('keydown', event => {
  if (!answering || event.shiftKey || !['Home', 'End'].includes(event.key)) return;
  event.preventDefault();
  jump(event.key === 'Home' ? 1 : 0);
});
pane.addEventListener('scroll', () => {
  watchReader();
  update();
});
new ResizeObserver(keepPlaceAtNewSize).observe(pane);
