// Pinboard's live sessions, and the ids that are placed on each.

import {drawList, find, moment, setBadge, setText} from './dom.js';

/** @typedef {import('./api.js').Session} Session */

const IDS_SHOWN = 60;

/** @param {Session} session */
function stateOf(session) {
  if (session.superseded) return 'superseded';
  if (session.replaced) return 'replaced';
  if (session.overdue) return 'silent';
  return session.draining || session.drained ? 'draining' : 'serving';
}

/**
 * @param {HTMLElement} group
 * @param {Session} session
 * @param {import('./api.js').Placement[]} held
 */
function drawSession(group, session, held) {
  setText(find('h3', group), session.advertiseUrl);
  setText(find('.note', group), `serves ${session.namespaces.join(', ')}, with headroom ${session.headroom}`);
  const silence = `No renewal since ${moment(session.lastRenewal)}. It keeps its ids until its lease ends.`;
  setText(find('.trouble', group), session.overdue ? silence : '');

  const labels = held.slice(0, IDS_SHOWN).map(({env, namespace, id}) => `${env} ${namespace}/${id}`.trim());
  if (held.length > IDS_SHOWN) labels.push(`and ${held.length - IDS_SHOWN} more`);
  drawList(find('ul', group), '#id-template', labels, label => label, setText);
}

/**
 * @param {import('./api.js').Pinboard} pinboard
 * @param {boolean} answering Whether the sandbox is.
 */
export function drawSessions({sessions, placements}, answering) {
  const live = sessions.filter(session => session.alive);
  find('#sessions .empty').hidden = live.length > 0;
  drawList(find('#sessions .groups'), '#session-template', live, session => session.id, (group, session) => {
    drawSession(group, session, placements.filter(placement => placement.sessionId === session.id));
    setBadge(group, answering ? stateOf(session) : 'unknown');
  });
}
