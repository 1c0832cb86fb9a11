"use strict";
// Names come from a release, so they reach the page through textContent and fillText only.
const KINDS = ["unchanged", "added", "removed", "renamed", "changed"];
const MAX_ROWS = 200, TITLE_HEIGHT = 18, SMALLEST_TILE = 30, MARK = 5;
const byId = id => document.getElementById(id);
const canvas = byId("map"), pen = canvas.getContext("2d");

function newNode(name, parent, isFolder) {
  const node = { name, parent, size: 0, kind: 0, weight: 0 };
  if (isFolder) Object.assign(node, { children: [], counts: KINDS.map(() => 0) });
  parent?.children.push(node);
  return node;
}

function addPack(root, pack, ambiguous) {
  const top = newNode(ambiguous ? `${pack.name} (${pack.packages[0]})` : pack.name, root, true);
  top.note = "in " + pack.packages.join(", ");
  const folders = [top];
  pack.rest.forEach((rest, i) => {
    folders.length = pack.shared[i] + 1;
    const parts = rest.split("/"), name = parts.pop();
    for (const part of parts) folders.push(newNode(part, folders.at(-1), true));
    const file = Object.assign(newNode(name, folders.at(-1)), { size: pack.sizes[i], kind: pack.kinds[i], note: pack.notes[i] });
    for (let folder = file.parent; folder; folder = folder.parent) {
      folder.size += file.size;
      folder.counts[file.kind]++;
      folder.kind = Math.max(folder.kind, file.kind);
    }
  });
}

const packs = JSON.parse(byId("packs").textContent);
const root = newNode("All packs", null, true);
for (const pack of packs) addPack(root, pack, packs.some(other => other !== pack && other.name === pack.name));
let shown = packs.length === 1 ? root.children[0] : root, tiles = [], colours = {};

function ancestry(node) {
  const nodes = [];
  for (; node; node = node.parent) nodes.push(node);
  return nodes.reverse();
}

const pathOf = node => ancestry(node).slice(1).map(n => n.name).join("/");

function sizeText(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// descendants lists parents before their children, without recursion: a path may be very deep.
function descendants(top) {
  const nodes = [], stack = [top];
  while (stack.length) {
    const node = stack.pop();
    nodes.push(node);
    for (let i = (node.children?.length ?? 0) - 1; i >= 0; i--) stack.push(node.children[i]);
  }
  return nodes;
}

function weigh() {
  const byCount = byId("area").value === "count", changesOnly = byId("changes-only").checked;
  for (const node of descendants(root).reverse()) {
    if (node.children) node.weight = node.children.reduce((sum, child) => sum + child.weight, 0);
    else node.weight = changesOnly && !node.kind ? 0 : byCount ? 1 : Math.max(node.size, 1);
  }
}

// squarify cuts a box into rows whose tiles are as square as they can be.
function squarify(folder, x, y, w, h, place) {
  const nodes = folder.children.filter(node => node.weight).sort((a, b) => b.weight - a.weight);
  const scale = w * h / folder.weight;
  for (let start = 0, end = 0; start < nodes.length; start = end) {
    const side = Math.min(w, h);
    let sum = 0;
    for (let best = Infinity; end < nodes.length; end++) {
      const square = ((sum + nodes[end].weight) / side) ** 2 * scale;
      const worst = Math.max(nodes[start].weight / square, square / nodes[end].weight);
      if (worst > best) break;
      best = worst;
      sum += nodes[end].weight;
    }
    const depth = side > 0 ? sum * scale / side : 0, upright = w >= h;
    for (let i = start, along = 0; i < end; i++) {
      const length = side * nodes[i].weight / sum;
      if (upright) place(nodes[i], x, y + along, depth, length);
      else place(nodes[i], x + along, y, length, depth);
      along += length;
    }
    if (upright) { x += depth; w -= depth; } else { y += depth; h -= depth; }
  }
}

function fill(colour, x, y, w, h) {
  const gap = Math.min(w, h) > 4 ? 1 : 0;
  pen.fillStyle = colour;
  pen.fillRect(x, y, w - gap, h - gap);
}

function label(text, colour, x, y, w) {
  if (w < 56) return;
  const room = Math.floor((w - 8) / 6.6);
  pen.fillStyle = colour;
  pen.fillText(text.length > room ? text.slice(0, room - 1) + "…" : text, x + 4, y + 13, w - 8);
}

function drawNode(node, x, y, w, h, depth) {
  const tile = { node, x, y, w, h };
  tiles.push(tile);
  if (!node.children || w * h < SMALLEST_TILE || depth > 40) {
    // A folder too small to open is tinted only if all of it changed; else it gets a mark.
    const whole = !node.children || !node.counts[0];
    fill(colours[KINDS[whole ? node.kind : 0]], x, y, w, h);
    tile.marked = node.kind > 0 && (!whole || Math.min(w, h) < MARK - 2);
    if (h > TITLE_HEIGHT) label(node.name, node.kind ? "#111" : colours.muted, x, y, w);
    return;
  }
  let title = node.name, folder = node;
  for (let only; (only = folder.children.filter(child => child.weight)).length === 1 && only[0].children;) {
    folder = only[0];
    title += "/" + folder.name;
  }
  const crowded = folder.children.length * SMALLEST_TILE > 2 * w * h;
  if (w > 70 && h > 3 * TITLE_HEIGHT) {
    fill(depth % 2 ? colours.paper : colours.line, x, y, w, h);
    label(`${title}  ${sizeText(node.size)}`, colours.ink, x, y, w);
    [x, y, w, h] = [x + 2, y + TITLE_HEIGHT, w - 4, h - TITLE_HEIGHT - 2];
  }
  // Unchanged files of a pixel or two would only blur, so their folder stands for them.
  if (crowded) fill(colours.unchanged, x, y, w, h);
  squarify(folder, x, y, w, h, (child, ...box) => {
    if (!crowded || child.kind || box[2] * box[3] > SMALLEST_TILE) drawNode(child, ...box, depth + 1);
  });
  if (crowded && tile.y === y && h > TITLE_HEIGHT) label(title, colours.muted, x, y, w);
}

function drawMap() {
  const style = getComputedStyle(canvas), { width, height } = canvas.getBoundingClientRect();
  for (const name of [...KINDS, "paper", "line", "ink", "muted"]) colours[name] = style.getPropertyValue("--" + name);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  tiles = [];
  if (!shown.weight) return label("Nothing to show here", colours.muted, 8, 8, width);
  squarify(shown, 0, 0, width, height, (...child) => drawNode(...child, 0));
  // One changed line among 200,000 entries is smaller than a pixel, and still has to be seen.
  for (const tile of tiles.filter(tile => tile.marked)) {
    const box = { node: tile.node, x: Math.min(tile.x, width - MARK), y: Math.min(tile.y, height - MARK), w: MARK, h: MARK };
    fill(colours[KINDS[tile.node.kind]], box.x, box.y, MARK + 1, MARK + 1);
    tiles.push(box);
  }
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const isRenamed = node => KINDS[node.kind] === "renamed";

function listChanges() {
  const wanted = byId("filter").value.toLowerCase();
  const changes = descendants(shown)
    .filter(node => !node.children && node.kind && (!wanted || pathOf(node).toLowerCase().includes(wanted)))
    .sort((a, b) => isRenamed(a) - isRenamed(b) || b.size - a.size);
  byId("changes").replaceChildren(...changes.slice(0, MAX_ROWS).map(node => element("tr", "",
    element("td", "", element("span", "kind " + KINDS[node.kind], KINDS[node.kind])),
    element("td", "", element("code", "", pathOf(node)), element("div", "muted", node.note ?? "")),
    element("td", "number muted", sizeText(node.size)))));
  byId("more").textContent = !changes.length ? "No changes here." : changes.length <= MAX_ROWS ? "" :
    `These are ${MAX_ROWS} of ${changes.length.toLocaleString("en")} changes, the largest first and renames last. Open a folder or use the filter to see the others.`;
}

const countText = (folder, kind) => `${folder.counts[kind].toLocaleString("en")} ${KINDS[kind]}`;

function show(folder) {
  shown = folder;
  byId("trail").replaceChildren(...ancestry(folder).flatMap(node => [" / ",
    Object.assign(element("button", "", node.name), { disabled: node === folder, onclick: () => show(node) })]).slice(1));
  byId("legend").replaceChildren(...KINDS.map((name, kind) => element("span", "kind " + name, countText(folder, kind))));
  drawMap();
  listChanges();
}

const nodeAt = ({ offsetX: x, offsetY: y }) => tiles.findLast(t => x >= t.x && x < t.x + t.w && y >= t.y && y < t.y + t.h)?.node;

canvas.onmousemove = event => {
  const node = nodeAt(event), tip = byId("tip");
  if ((tip.hidden = !node)) return;
  const state = node.children ? KINDS.flatMap((_, kind) => node.counts[kind] ? countText(node, kind) : []).join(", ") : KINDS[node.kind];
  tip.textContent = [pathOf(node), `${sizeText(node.size)}, ${state}`, node.note ?? []].flat().join("\n");
  tip.style.left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20) + "px";
  tip.style.top = Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8) + "px";
};
canvas.onmouseleave = () => { byId("tip").hidden = true; };
canvas.onclick = event => {
  const below = ancestry(nodeAt(event)).slice(ancestry(shown).length).filter(node => node.children);
  const next = below.find(folder => folder.children.length > 1) ?? below.at(-1);
  if (next) show(next);
};
byId("area").onchange = byId("changes-only").onchange = () => { weigh(); drawMap(); };
byId("filter").oninput = listChanges;
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = drawMap;
weigh();
show(shown);
