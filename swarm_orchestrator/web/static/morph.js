// Makes the page match a newer copy of itself, and leaves alone what a person is typing, has opened or has selected.
const FIELDS = "input, textarea, select";

/** A field that no longer holds what the server gave it. */
function isEdited(field) {
  if (field.matches("select")) return field.dataset.edited === "";
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

const isUnfolded = (field) => (CSS.supports("selector(:open)") ? field.matches(":open") : field === document.activeElement);

function holdsDraft(node) {
  const typed = node.querySelectorAll?.("textarea, input[type=text]") ?? [];
  return [...typed].some((field) => isEdited(field) && field.value);
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function copyAttributes(old, fresh) {
  const isOurs = (name) => name === "open" || name === "data-edited" || name === "aria-busy";
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && !isOurs(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isOurs(name)) old.setAttribute(name, value);
  }
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data && !isSelected(old)) old.data = fresh.data;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  // An open dialog keeps its defaults and its error. A task's fields do follow, or saving would undo another's edit.
  if (old.matches("dialog[open]:not(#edit), dialog[open] .problem")) return;
  if (old.matches(FIELDS) && (isEdited(old) || isUnfolded(old))) return;
  // A new address would lose the place of whoever is reading there.
  if (old.matches("iframe") && old === document.activeElement) return;
  copyAttributes(old, fresh);
  morphChildren(old, fresh);
}

// A form is known by what it calls, so that a draft or a click never passes to another one.
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("data-call") ?? ""}`;

function morphChildren(parent, fresh) {
  const spare = Map.groupBy([...parent.childNodes], keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = spare.get(keyOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  const staying = new Set();
  for (const node of [...spare.values()].flat()) {
    const isBeingRead = node.matches?.("li:has(details[open])") || isSelected(node);
    if (!holdsDraft(node) && !isBeingRead) node.remove();
    else staying.add(node), node.classList?.add("outdated");
  }
  let place = parent.firstChild;
  for (const node of wanted) {
    while (staying.has(place)) place = place.nextSibling;
    // To move a node is to lose its focus, selection and scrolling, and to load its frames again. Others move instead.
    const nextElement = place?.nodeType === Node.ELEMENT_NODE ? place : place?.nextElementSibling;
    const isPinned = node.parentNode === parent && (node.contains(document.activeElement) || isSelected(node));
    if (node === place || node === nextElement || isPinned) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

document.addEventListener("change", ({ target }) => target.matches("select") && (target.dataset.edited = ""));
document.addEventListener("reset", ({ target }) => {
  for (const each of target.querySelectorAll("select")) delete each.dataset.edited;
});
