// Polls the sandbox's state, says when that fails, and keeps the reader's choice of a process and a run.

import {readState} from './api.js';
import {drawList, find, isEnabled, moment, setEnabled, setText} from './dom.js';
import {drawLog, isBeingRead} from './log.js';
import {drawSessions} from './sessions.js';
import {drawWorkers} from './workers.js';

/**
 * @typedef {import('./api.js').Process} Process
 * @typedef {import('./api.js').State} State
 */

const REFRESH_MS = 400;
const PATIENCE_MS = 3000;
const HUNG = 'It hangs, or is very busy.';
const GONE = 'It has ended, or cannot be reached.';

const runPicker = /** @type {HTMLSelectElement} */ (find('#runs'));

/** @type {State|undefined} The latest answer. */
let state;
let answeredAt = Date.now();
/** Why the sandbox is not answering. Empty while it is. */
let silence = '';
let restarted = false;

/** By name, as a restart gives the ids to other processes. No run id stands for the latest run. */
let chosen = {workerName: '', name: '', runId: ''};
/** The run that is shown for being the latest, if one is. */
let shownLatest = '';

/** @param {Process} process */
function select({workerName, name}) {
  chosen = {workerName, name, runId: ''};
  shownLatest = '';
  draw();
}

/** @param {State} state */
function outages({core, pinboard}) {
  return Object.entries({Core: core, Pinboard: pinboard}).flatMap(([name, {downSince}]) => {
    return downSince ? [`${name} has been in an outage since ${moment(downSince)}.`] : [];
  });
}

function drawNotices() {
  const offline = `The sandbox has not answered since ${moment(answeredAt)}. ${silence} ` +
      'The page shows what it said then.';
  setText(find('#offline'), silence && offline);
  document.title = silence ? 'Not answering: Pillion sandbox' : 'Pillion sandbox';
  const notices = state ? outages(state) : [];
  if (state && restarted)
    notices.push(`The sandbox was restarted at ${moment(state.started)}, and began empty.`);
  setText(find('#notice'), silence ? '' : notices.join(' '));
}

/** @param {Process|undefined} process */
function drawRuns(process) {
  const runs = process?.executions ?? [];
  const latest = runs.at(-1);
  // A new run does not take the page from one that is being read.
  if (!chosen.runId && shownLatest !== latest?.runId && isBeingRead()) chosen.runId = shownLatest;
  const shown = runs.find(run => run.runId === chosen.runId) ?? latest;
  if (shown?.runId !== chosen.runId) chosen.runId = '';
  shownLatest = latest && !chosen.runId ? latest.runId : '';

  setText(find('#log-title'), process ? `${process.name} on ${process.workerName}` : '');
  drawList(runPicker, '#run-template', runs, run => run.runId, (option, run, index) => {
    option.setAttribute('value', run.runId);
    setText(option, `Run ${index + 1} of ${runs.length}: ${run.runId}`);
  });
  if (shown && runPicker.value !== shown.runId) runPicker.value = shown.runId;
  runPicker.hidden = !shown;
  setEnabled(runPicker, !silence);

  const whyEmpty = process && !shown ?
      'Core stores lines only for a run that it has opened. Press Start, after Stop if the process is running.' :
      'No lines yet.';
  setText(find('#log .empty'), shown?.lines ? '' : whyEmpty);
  drawLog(shown, !silence);
}

function draw() {
  drawNotices();
  if (!state) return;
  const {core, pinboard} = state;
  setText(find('#core-url'), core.url);
  setText(find('#pinboard-url'), pinboard.url);

  const processes = core.workers.flatMap(worker => worker.processes);
  const selected =
      processes.find(each => each.workerName === chosen.workerName && each.name === chosen.name) ??
      processes.at(0);
  if (selected) Object.assign(chosen, {workerName: selected.workerName, name: selected.name});
  drawWorkers(core.workers, {answering: !silence, selected, select});
  drawSessions(pinboard, !silence);
  drawRuns(selected);
}

async function refresh() {
  // The request stays open meanwhile, so that a sandbox which is only slow still gets its answer in.
  const impatience = setTimeout(() => {
    silence = HUNG;
    draw();
  }, PATIENCE_MS);
  try {
    const answer = await readState();
    restarted ||= !!state && state.started !== answer.started;
    state = answer;
    answeredAt = Date.now();
    silence = '';
  } catch (error) {
    silence = error instanceof DOMException && error.name === 'AbortError' ? HUNG : GONE;
  }
  clearTimeout(impatience);
  setTimeout(refresh, REFRESH_MS);
  draw();
}

runPicker.onchange = () => {
  const isLatest = runPicker.selectedIndex === runPicker.length - 1;
  if (isEnabled(runPicker)) chosen.runId = isLatest ? '' : runPicker.value;
  draw();
};
refresh();
