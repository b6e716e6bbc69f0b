// Shows GET /api/state and one run's lines. All text from workers enters the page as text nodes.

/**
 * @typedef {{id: number, runId: string, lines: number}} Execution
 * @typedef {object} Process
 * @property {number} id
 * @property {string} name
 * @property {string} workerName
 * @property {string} type
 * @property {string} currentState
 * @property {string} desiredState
 * @property {number} desiredToken
 * @property {number} ackToken
 * @property {Execution[]} executions
 * @typedef {{name: string, active: boolean, processes: Process[]}} CoreWorker
 * @typedef {object} Session
 * @property {string} id
 * @property {string} advertiseUrl
 * @property {string[]} namespaces
 * @property {number} headroom
 * @property {boolean} alive
 * @property {boolean} draining
 * @property {boolean} drained
 * @property {boolean} replaced
 * @property {boolean} superseded
 * @typedef {{namespace: string, id: string, sessionId: string}} Placement
 * @typedef {{url: string, sessions: Session[], placements: Placement[]}} Pinboard
 * @typedef {{core: {url: string, workers: CoreWorker[]}, pinboard: Pinboard}} State
 * @typedef {{timestamp: string, source: string, message: string}} Line
 */

const REFRESH_MS = 400;
const LINES_SHOWN = 500;
const IDS_SHOWN = 60;

/** What the reader picked. Zero stands for the first process, and for its latest run. */
const chosen = {
  process: 0,
  execution: 0
};

/** @type {Map<string, string>} What each part of the page was last drawn from. */
const drawn = new Map();

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Replaces a part only when its source has changed, so that focus, selections and clicks survive.
 * @param {string} id
 * @param {unknown} source
 * @param {() => (Node|string)[]|Promise<Node[]>} build
 * @param {string} whenEmpty
 */
async function draw(id, source, build, whenEmpty = '') {
  const key = JSON.stringify(source);
  if (drawn.get(id) === key) return;
  const children = await build();
  const part = byId(id);
  const wasAtEnd = part.scrollHeight - part.scrollTop - part.clientHeight < 40;
  part.replaceChildren(...(children.length || !whenEmpty ? children : [element('p', 'empty', whenEmpty)]));
  if (wasAtEnd) part.scrollTop = part.scrollHeight;
  drawn.set(id, key);
}

/** @param {string} word */
function badge(word) {
  return element('span', `badge ${word}`, word);
}

/**
 * @param {Process} process
 * @param {'Start'|'Stop'} label
 * @param {boolean} enabled
 */
function commandButton(process, label, enabled) {
  const button = element('button', label.toLowerCase(), label);
  button.disabled = !enabled;
  button.onclick = () => {
    button.disabled = true;
    Object.assign(chosen, {process: process.id, execution: 0});
    fetch(`/api/processes/${process.id}/${label.toLowerCase()}`, {
      method: 'POST'
    }).catch(() => drawn.delete('workers'));
  };
  return button;
}

/**
 * @param {Process} process
 * @param {boolean} selected
 */
function processRow(process, selected) {
  const settled = process.ackToken >= process.desiredToken;
  const waiting = settled || process.desiredState === 'idle' ?
      '' :
      `, asked to ${process.desiredState === 'running' ? 'start' : 'stop'}`;
  const name = element('button', 'name', process.name, element('span', 'note', process.type + waiting));
  name.onclick = () => Object.assign(chosen, {process: process.id, execution: 0});
  return element(
      'div', `row process${selected ? ' selected' : ''}`, name, badge(process.currentState),
      commandButton(process, 'Start', settled && ['idle', 'failed'].includes(process.currentState)),
      commandButton(process, 'Stop', settled && process.currentState === 'running'));
}

/**
 * @param {string} name
 * @param {string} state
 * @param {Node[]} body
 */
function group(name, state, body) {
  return element('div', 'group', element('div', 'row', element('span', 'name', name), badge(state)), ...body);
}

/** @param {Session} session */
function sessionState(session) {
  if (session.superseded) return 'superseded';
  if (session.replaced) return 'replaced';
  return session.draining || session.drained ? 'draining' : 'serving';
}

/**
 * @param {Session} session
 * @param {Placement[]} placements
 */
function sessionGroup(session, placements) {
  const held = placements.filter(placement => placement.sessionId === session.id);
  const labels = held.slice(0, IDS_SHOWN).map(placement => `${placement.namespace}/${placement.id}`);
  if (held.length > IDS_SHOWN) labels.push(`and ${held.length - IDS_SHOWN} more`);
  return group(session.advertiseUrl, sessionState(session), [
    element('p', 'note', `serves ${session.namespaces.join(', ')}, with headroom ${session.headroom}`),
    element('ul', 'ids', ...labels.map(label => element('li', '', label))),
  ]);
}

/** @param {Execution|undefined} execution */
async function lineRows(execution) {
  if (!execution) return [];
  const response = await fetch(`/api/executions/${execution.id}/logs?tail=${LINES_SHOWN}`);
  const {logs} = /** @type {{logs: Line[]}} */ (await response.json());
  return logs.map(line => {
    const time = element('time', '', new Date(line.timestamp).toLocaleTimeString('en-GB'));
    const kind = line.message.startsWith('[pillion] ') ? 'pillion' : line.source;
    return element('div', `line ${kind}`, time, element('span', '', line.message));
  });
}

/** @param {Process|undefined} process */
async function drawLogs(process) {
  const runs = process?.executions ?? [];
  const shown = runs.find(run => run.id === chosen.execution) ?? runs.at(-1);
  const title = process ? `${process.name} on ${process.workerName}` : '';
  await draw('log-title', title, () => [title]);
  byId('runs').hidden = !shown;
  await draw(
      'runs', [runs.length, shown?.id],
      () =>
          runs.map((run, n) => new Option(`Run ${n + 1}: ${run.runId}`, `${run.id}`, false, run === shown)));
  const whenEmpty = process && !shown ?
      'Core stores lines only for a run that it has opened. Press Start, after Stop if the process is running.' :
      'No lines yet.';
  await draw('log', [process?.id, shown], () => lineRows(shown), whenEmpty);
}

/** @param {State} state */
async function drawState({core, pinboard}) {
  await draw('core-url', core.url, () => [core.url]);
  await draw('pinboard-url', pinboard.url, () => [pinboard.url]);

  const processes = core.workers.flatMap(worker => worker.processes);
  const selected = processes.find(process => process.id === chosen.process) ?? processes.at(0);
  const workers = () => core.workers.map(worker => {
    const rows = worker.processes.map(process => processRow(process, process === selected));
    return group(worker.name, worker.active ? 'active' : 'inactive', rows);
  });
  const unlogged = JSON.stringify(core.workers, (key, value) => key === 'executions' ? undefined : value);
  await draw(
      'workers', [unlogged, selected?.id], workers,
      'No heartbeat yet. Run Pillion with the variables that the sandbox printed.');

  const live = pinboard.sessions.filter(session => session.alive);
  await draw(
      'sessions', [live, pinboard.placements],
      () => live.map(each => sessionGroup(each, pinboard.placements)),
      'No worker holds a lease. Pillion registers when it is given a namespace.');
  await drawLogs(selected);
}

async function refresh() {
  try {
    await drawState(await (await fetch('/api/state')).json());
    byId('offline').hidden = true;
  } catch {
    byId('offline').hidden = false;
  }
  setTimeout(refresh, REFRESH_MS);
}

const runPicker = /** @type {HTMLSelectElement} */ (byId('runs'));
runPicker.onchange = () => {
  const isLatest = runPicker.selectedIndex === runPicker.length - 1;
  chosen.execution = isLatest ? 0 : Number(runPicker.value);
};
refresh();
