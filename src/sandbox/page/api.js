// The sandbox's API, as far as the page uses it.

/**
 * @typedef {{runId: string, lines: number}} Run
 * @typedef {object} Process
 * @property {number} id
 * @property {string} name
 * @property {string} workerName
 * @property {string} type
 * @property {string} currentState
 * @property {string} desiredState
 * @property {number} desiredToken
 * @property {number} ackToken
 * @property {string} lastReport
 * @property {Run[]} executions
 * @typedef {{name: string, active: boolean, lastBeat: string, processes: Process[]}} CoreWorker
 * @typedef {object} Session
 * @property {string} id
 * @property {string} advertiseUrl
 * @property {string[]} namespaces
 * @property {number} headroom
 * @property {string} lastRenewal
 * @property {boolean} alive
 * @property {boolean} overdue
 * @property {boolean} draining
 * @property {boolean} drained
 * @property {boolean} replaced
 * @property {boolean} superseded
 * @typedef {{env: string, namespace: string, id: string, sessionId: string}} Placement
 * @typedef {{url: string, downSince: string|null}} Service
 * @typedef {Service & {sessions: Session[], placements: Placement[]}} Pinboard
 * @typedef {{started: string, core: Service & {workers: CoreWorker[]}, pinboard: Pinboard}} State
 * @typedef {{sequence: number, timestamp: string, source: string, message: string}} Line
 * @typedef {{earlier: number, total: number, lines: Line[]}} LogPage
 */

const TIMEOUT_MS = 30_000;

/**
 * @param {string} method
 * @param {string} path
 */
async function call(method, path) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(`/api/${path}`, {method, signal: deadline.signal});
    if (!response.ok) throw new Error(`${method} ${path} got ${response.status}`);
    return response.status === 204 ? null : await response.json();
  } finally {
    clearTimeout(timer);
  }
}

/** @returns {Promise<State>} */
export function readState() {
  return call('GET', 'state');
}

/**
 * A run id, unlike the other ids, never recurs in a sandbox that was restarted or reset.
 * @param {string} runId
 * @param {string} query
 * @returns {Promise<LogPage>}
 */
export function readLines(runId, query) {
  return call('GET', `runs/${runId}/lines?${query}`);
}

/**
 * @param {Process} process
 * @param {'start'|'stop'} verb
 */
export function command(process, verb) {
  return call('POST', `processes/${process.id}/${verb}`);
}
