// Gives each drawn node an x and a y from 0 to 1: in rows by level if the fabric is a tree, and
// otherwise on a ring.

function countLevelsFrom(nodes, leaves) {
  const queue = [...leaves];
  for (const node of nodes) node.level = leaves.has(node) ? 0 : undefined;
  for (const node of queue)
    for (const peer of node.peers)
      if (peer.level === undefined) {
        peer.level = node.level + 1;
        queue.push(peer);
      }
}

// Whether most of the switch's neighbours are also neighbours of one leaf.
function resemblesLeaf(node, leaves) {
  const shared = new Map();
  for (const parent of node.peers)
    for (const leaf of parent.peers)
      if (leaves.has(leaf)) shared.set(leaf, (shared.get(leaf) ?? 0) + 1);
  return [...shared].some(([leaf, count]) => 2 * count > Math.max(node.peers.size, leaf.peers.size));
}

// Levels count up from the leaves. A spine that has a few hosts attached is not taken for a leaf,
// and a leaf with few hosts or none is.
function findLevels(nodes) {
  const hosts = node => node.hosts.filter(host => host.node.type === "host").length;
  const usual = median(nodes.map(hosts).filter(Boolean));
  const isFull = node => hosts(node) && (2 * hosts(node) >= usual || hosts(node) >= node.peers.size);
  const leaves = new Set(nodes.filter(isFull));
  for (const node of nodes.filter(hosts).sort((a, b) => hosts(b) - hosts(a)))
    if (hosts(node) * 4 >= node.peers.size && ![...node.peers].some(peer => leaves.has(peer)))
      leaves.add(node);
  countLevelsFrom(nodes, leaves);
  // Counted from the other leaves, one without hosts is at level 2. If its whole pod has no hosts, it
  // is beyond the core, at the end of a branch.
  const isBeyondCore = node => node.level >= 4 && node.level % 2 === 0 &&
    [...node.peers].every(peer => peer.level < node.level);
  const isEmptyLeaf = node => (node.level === 2 ? resemblesLeaf(node, leaves) : isBeyondCore(node));
  for (const node of nodes.filter(isEmptyLeaf)) leaves.add(node);
  countLevelsFrom(nodes, leaves);
  const rows = [];
  for (const node of nodes) (rows[node.level ??= 0] ??= []).push(node);
  return rows.filter(Boolean);
}

// Numbers the pods: the parts into which the fabric falls without the levels above `top`.
function findPods(nodes, top) {
  const pods = new Map();
  for (const start of nodes) {
    if (start.level > top || pods.has(start)) continue;
    const queue = [start], number = pods.size;
    pods.set(start, number);
    for (const node of queue)
      for (const peer of node.peers)
        if (peer.level <= top && !pods.has(peer)) {
          pods.set(peer, number);
          queue.push(peer);
        }
  }
  return pods;
}

function spread(row, y, groupOf) {
  const gap = Math.max(1, row.length / 150);
  let at = 0;
  row.forEach((node, i) => {
    if (i && groupOf(node) !== groupOf(row[i - 1])) at += gap;
    Object.assign(node, { x: at + 0.5, y });
    at++;
  });
  for (const node of row) Object.assign(node, { x: node.x / at, room: 1 / at });
}

// Within a pod, the switches are in the order of their names. Those of the same name, such as
// unmanaged ones, stand above the middle of the switches below them.
function layOutTree(nodes, rows) {
  const pods = findPods(nodes, 1), podOf = node => pods.get(node) ?? 0;
  // A row's height grows with its number of switches, so a few stray switches take little room.
  const heights = rows.map((row, level) => (level ? Math.log2(1 + row.length) : 0));
  const total = heights.reduce((a, b) => a + b);
  let climbed = 0;
  rows.forEach((row, level) => {
    climbed += heights[level];
    for (const node of row) {
      const below = [...node.peers].filter(peer => peer.level < node.level);
      node.centre = below.reduce((sum, peer) => sum + peer.x, 0) / (below.length || 1);
    }
    row.sort((a, b) => podOf(a) - podOf(b) || byName(a, b) || a.centre - b.centre);
    spread(row, total ? 1 - climbed / total : 1, podOf);
  });
}

// A small tree has room for its hosts, with their names and cables, in a row below the leaves.
function addHostRow(model, rows) {
  const MAX_HOSTS = 48;
  const cells = rows.flat().flatMap(node => node.hosts.map(host => ({ ...host, above: node }))
    .sort((a, b) => byName(a.node, b.node)));
  if (!cells.length || cells.length > MAX_HOSTS) return;
  const above = new Map(cells.map(cell => [cell.node, cell.above])), row = [...above.keys()];
  for (const node of model.drawn)
    Object.assign(node, { hosts: [], level: node.level + 1, y: node.y * (1 - 1 / rows.length) });
  for (const node of row) node.level = 0;
  spread(row, 1, node => above.get(node));
  rows.unshift(row);
  model.drawn = [...model.drawn, ...row];
  model.bundles.push(...bundle(cells.map(cell => cell.link)));
}

// Names usually follow racks and groups, so a ring in the order of names keeps most cables short.
function layOutRing(nodes) {
  nodes.forEach((node, i) => {
    const angle = 2 * Math.PI * i / nodes.length - Math.PI / 2;
    Object.assign(node, { angle, room: Math.PI / nodes.length,
      x: (1 + Math.cos(angle)) / 2, y: (1 + Math.sin(angle)) / 2 });
  });
}

// Lays the nodes out. Returns the rows from the leaves up, or null if they form a ring.
function layOut(model) {
  const MAX_LEVELS = 8, { drawn, bundles } = model;
  const rows = findLevels(drawn);
  const across = bundles.filter(({ ends: [a, b] }) => a !== b && a.level === b.level).length;
  if (drawn.length > 2 && (rows.length > MAX_LEVELS || 2 * across > bundles.length)) {
    layOutRing(drawn);
    return null;
  }
  if (rows.length) layOutTree(drawn, rows);
  addHostRow(model, rows);
  return rows;
}
