// Pages describe what they show with h(), and patch() changes only what differs,
// so that an update keeps focus, scroll and selection. A string is always text.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/**
 * Describes an element, as in h("a.button", {href}, "Open"). Among the props,
 * `key` identifies it among its siblings, `onclick` and its kin are listeners,
 * `style` is an object, and `mounted` is called with the new element.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = isProps(rest[0]) ? rest.shift() : {};
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return new Description(tag, { ...props, class: className || null }, rest);
}

class Description {
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

const isProps = (value) => value?.constructor === Object;

/** Makes the children of parent match. Null, undefined, false and "" are left out. */
export function patch(parent, ...children) {
  const spare = new Map([...parent.childNodes].map((node) => [described.get(node)?.identity, node]));
  const wanted = [...identify(children)].map(([identity, child]) => {
    const node = spare.get(identity) ?? create(parent, child);
    spare.delete(identity);
    return { identity, child, node };
  });
  for (const node of spare.values()) node.remove();
  arrange(parent, wanted.map(({ node }) => node));
  wanted.forEach(update);
}

// A child without a key is known by its position, which counts those left out:
// one that comes and goes does not disturb its siblings.
function identify(children, path = "", found = new Map()) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) return identify(child, `${path}${index}.`, found);
    if (child == null || child === false || child === "") return;
    const key = child.props?.key;
    let identity = `${child.tag ?? "text"} ${key == null ? path + index : `=${key}`}`;
    while (found.has(identity)) identity += "+";
    found.set(identity, child);
  });
  return found;
}

function create(parent, child) {
  if (!(child instanceof Description)) return document.createTextNode("");
  const drawn = child.tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

// Moving a node drops its focus and selection, so the others move around it.
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || (inUse(node) && follows(node, next))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const inUse = (node) => node.isConnected && (node.contains(document.activeElement) || node.contains(getSelection().anchorNode));
const follows = (node, other) => other?.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;

function update({ identity, child, node }) {
  const last = described.get(node)?.child;
  if (last === child) return;
  described.set(node, { identity, child });
  if (!(child instanceof Description)) {
    node.data = child;
    return;
  }
  const before = last?.props;
  patch(node, ...child.children);
  for (const name of Object.keys({ ...before, ...child.props })) {
    if (before?.[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  if (!before) child.props.mounted?.(node);
}

function setProp(node, name, value) {
  if (name === "key" || name === "mounted") return;
  if (name.startsWith("on") || name === "value") node[name] = value ?? null;
  else if (name === "style") Object.assign(node.style, value);
  else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
