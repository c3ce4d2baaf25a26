// Gives each drawn node an x and a y from 0 to 1: in rows by level if the fabric is a tree, and
// otherwise on a ring.

// Levels count up from the leaves. A spine that has a few hosts attached is not taken for a leaf.
function findLevels(nodes) {
  const hosts = node => node.hosts.filter(host => host.node.type === "host").length;
  const usual = median(nodes.map(hosts).filter(Boolean));
  const isLeaf = node => hosts(node) && (2 * hosts(node) >= usual || hosts(node) >= node.peers.size);
  const queue = nodes.filter(isLeaf);
  for (const node of queue) node.level = 0;
  for (const node of queue)
    for (const peer of node.peers)
      if (peer.level === undefined) {
        peer.level = node.level + 1;
        queue.push(peer);
      }
  // A leaf with few or no hosts is first reached from above, as level 2. It is recognised by having
  // the same neighbours as a known leaf.
  const parents = node => [...node.peers].map(peer => peer.id).sort().join();
  const known = new Set(nodes.filter(node => node.level === 0).map(parents));
  const hasCore = nodes.some(node => node.level === 2 && !known.has(parents(node)));
  const rows = [];
  for (const node of nodes) {
    if (node.level === 2 && known.has(parents(node)) && (hasCore || hosts(node))) node.level = 0;
    (rows[node.level ??= 0] ??= []).push(node);
  }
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

function layOutTree(nodes, rows) {
  const pods = findPods(nodes, 1);
  rows[0].sort((a, b) => pods.get(a) - pods.get(b));
  // A row's height grows with its number of switches, so a few stray switches take little room.
  const heights = rows.map((row, level) => (level ? Math.log2(1 + row.length) : 0));
  const total = heights.reduce((a, b) => a + b);
  let climbed = 0;
  rows.forEach((row, level) => {
    climbed += heights[level];
    for (const node of level ? row : []) {
      const below = [...node.peers].filter(peer => peer.level < node.level);
      node.centre = below.reduce((sum, peer) => sum + peer.x, 0) / (below.length || 1);
    }
    if (level) row.sort((a, b) => Math.round(1e6 * (a.centre - b.centre)));
    spread(row, total ? 1 - climbed / total : 0.5, node => pods.get(node));
  });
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
function layOut({ drawn, bundles }) {
  const MAX_LEVELS = 8;
  const rows = findLevels(drawn);
  const across = bundles.filter(({ ends: [a, b] }) => a !== b && a.level === b.level).length;
  if (drawn.length > 2 && (rows.length > MAX_LEVELS || 2 * across > bundles.length)) {
    layOutRing(drawn);
    return null;
  }
  if (rows.length) layOutTree(drawn, rows);
  return rows;
}
