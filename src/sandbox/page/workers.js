// Core's workers, and their processes with Start and Stop.

import {command} from './api.js';
import {drawList, find, moment, onPress, setBadge, setEnabled, setText} from './dom.js';

/**
 * @typedef {import('./api.js').CoreWorker} CoreWorker
 * @typedef {import('./api.js').Process} Process
 * @typedef {object} View
 * @property {boolean} answering Whether the sandbox is.
 * @property {Process|undefined} selected
 * @property {(process: Process) => void} select Also draws the page again.
 */

const PRESS_KEPT_MS = 5000;

/**
 * The latest press in each row. It counts until Core's token for the process moves on.
 * @type {WeakMap<HTMLElement, {verb: string, token: number, failed: boolean}>}
 */
const presses = new WeakMap();

/**
 * @param {HTMLElement} row
 * @param {Process} process
 * @param {'start'|'stop'} verb
 * @param {View} view
 */
function send(row, process, verb, view) {
  const press = {verb, token: process.desiredToken, failed: false};
  presses.set(row, press);
  // A restore or a restart can put the token back before the page has seen it move.
  const forget = () => presses.get(row) === press && presses.delete(row);
  command(process, verb).then(() => setTimeout(forget, PRESS_KEPT_MS), () => press.failed = true);
  view.select(process);
}

/**
 * The order that the worker has yet to acknowledge, if there is one.
 * @param {Process} process
 */
function openOrder(process) {
  if (process.ackToken >= process.desiredToken || process.desiredState === 'idle') return undefined;
  return process.desiredState === 'running' ? 'start' : 'stop';
}

/**
 * @param {HTMLElement} row
 * @param {Process} process
 * @param {CoreWorker} worker
 * @param {View} view
 */
function drawProcess(row, process, worker, view) {
  if (presses.get(row)?.token !== process.desiredToken) presses.delete(row);
  const press = presses.get(row);
  const order = press && !press.failed ? press.verb : openOrder(process);
  const reported = process.lastReport === worker.lastBeat;
  const known = view.answering && worker.active && reported;

  const notes = [process.type];
  if (!known) notes.push(`was ${process.currentState} at ${moment(process.lastReport)}`);
  if (!reported) notes.push('and left out of the heartbeats since');
  if (order) notes.push(`asked to ${order}`);
  setText(find('.note', row), notes.join(', '));
  setText(find('.trouble', row), press?.failed ? `The sandbox did not confirm the ${press.verb}.` : '');
  setBadge(row, known ? process.currentState : 'unknown');

  const fullName = `${process.name} on ${worker.name}`;
  const name = find('.name', row);
  setText(name, process.name);
  name.setAttribute('aria-label', `Logs of ${fullName}`);
  name.setAttribute('aria-current', `${process === view.selected}`);
  setEnabled(name, view.answering);
  onPress(name, () => view.select(process));
  row.classList.toggle('selected', process === view.selected);

  const free = known && !order && process.ackToken >= process.desiredToken;
  const fitsState = {start: ['idle', 'failed'], stop: ['running']};
  for (const verb of /** @type {const} */ (['start', 'stop'])) {
    const button = find(`.${verb}`, row);
    button.setAttribute('aria-label', `${button.textContent} ${fullName}`);
    setEnabled(button, free && fitsState[verb].includes(process.currentState));
    onPress(button, () => send(row, process, verb, view));
  }
}

/**
 * @param {HTMLElement} group
 * @param {CoreWorker} worker
 * @param {View} view
 */
function drawWorker(group, worker, view) {
  setText(find('h3', group), worker.name);
  const state = worker.active ? 'active' : 'inactive';
  setBadge(group, view.answering ? state : 'unknown');
  const silence = `No heartbeat since ${moment(worker.lastBeat)}. ` +
      'Its Pillion has ended, was killed, or cannot get through to Core.';
  setText(find('.trouble', group), worker.active ? '' : silence);
  drawList(
      find('ul', group), '#process-template', worker.processes, process => process.name,
      (row, process) => drawProcess(row, process, worker, view));
}

/**
 * @param {CoreWorker[]} workers
 * @param {View} view
 */
export function drawWorkers(workers, view) {
  find('#workers .empty').hidden = workers.length > 0;
  drawList(
      find('#workers .groups'), '#worker-template', workers, worker => worker.name,
      (group, worker) => drawWorker(group, worker, view));
}
