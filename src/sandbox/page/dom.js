// Changes the page in place, so that focus and selections stay. Text enters it only as text.

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/** @param {string} template Its selector. */
export function copyOf(template) {
  const {content} = /** @type {HTMLTemplateElement} */ (find(template));
  return /** @type {HTMLElement} */ (document.importNode(find('*', content), true));
}

/**
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {HTMLElement} within
 * @param {string} word
 */
export function setBadge(within, word) {
  const badge = find('.badge', within);
  badge.className = `badge ${word}`;
  setText(badge, word);
}

/**
 * The `disabled` attribute would take the focus away.
 * @param {HTMLElement} control
 * @param {boolean} enabled
 */
export function setEnabled(control, enabled) {
  control.setAttribute('aria-disabled', `${!enabled}`);
}

/** @param {HTMLElement} control */
export function isEnabled(control) {
  return control.getAttribute('aria-disabled') !== 'true';
}

/**
 * @param {HTMLElement} button
 * @param {() => unknown} action
 */
export function onPress(button, action) {
  button.onclick = () => void (isEnabled(button) && action());
}

/**
 * Gives the list one copy of the template for each item. An item keeps its element while it keeps its key.
 * @template Item
 * @param {HTMLElement} list
 * @param {string} template
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(element: HTMLElement, item: Item, index: number) => void} fill
 */
export function drawList(list, template, items, keyOf, fill) {
  const keys = new Set(items.map(keyOf));
  const kept = new Map();
  for (const child of /** @type {HTMLElement[]} */ ([...list.children])) {
    if (keys.has(child.dataset.key ?? '')) {
      kept.set(child.dataset.key, child);
    } else {
      child.remove();
    }
  }
  let next = list.firstElementChild;
  items.forEach((item, index) => {
    const element = kept.get(keyOf(item)) ?? copyOf(template);
    if (element !== next) {
      element.dataset.key = keyOf(item);
      list.insertBefore(element, next);
    }
    next = element.nextElementSibling;
    fill(element, item, index);
  });
}

/** @param {Date} time */
export function clock(time) {
  return Number.isNaN(time.getTime()) ? '--:--:--' : time.toTimeString().slice(0, 8);
}

/**
 * The time of day, and the date unless that is today's.
 * @param {string|number} timestamp
 */
export function moment(timestamp) {
  const time = new Date(timestamp);
  const day = time.toDateString();
  return day === new Date().toDateString() ? clock(time) : `${clock(time)} on ${day}`;
}
