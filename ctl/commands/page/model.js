// Builds a graph of nodes and cables from the report's data. The page's scripts share one scope,
// and run in the order that ctl/local.mk lists.
"use strict";

// The states of a cable, from best to worst.
const HEALTH = ["up", "avoided", "slow", "inactive", "sidelined", "errors", "down"];
const collator = new Intl.Collator("en", { numeric: true });
const byName = (a, b) => collator.compare(a.name, b.name) || a.id - b.id;
const isSwitch = node => node.type === "switch";
const isTrunk = link => link.ends.every(isSwitch);
const farEnd = (link, node) => link.ends[link.ends[0] === node ? 1 : 0];
const largest = values => values.reduce((a, b) => Math.max(a, b), 0);
const median = values => Float64Array.from(values).sort()[values.length >> 1] ?? 0;
const worse = (a, b) => (HEALTH.indexOf(a) >= HEALTH.indexOf(b) ? a : b);

function connect(nodes) {
  const byId = new Map(nodes.map(node => [node.id, node]));
  for (const node of nodes) Object.assign(node, { cables: [], hosts: [], peers: new Set() });
  return nodes.flatMap(node => node.links.map(link => {
    link.ends = [node, byId.get(link.to)];
    for (const end of new Set(link.ends)) {
      const far = farEnd(link, end);
      end.cables.push(link);
      if (!isSwitch(far)) continue;
      if (isSwitch(end)) end.peers.add(far);
      else far.hosts.push({ node: end, link });
    }
    return link;
  }));
}

// Sets each cable's health, load and traffic. Fabrics mix generations of hardware, so a cable
// counts as slow only if it is slower than the median of its kind on each of its switches.
function rateLinks(switches, links) {
  const kind = link => (isTrunk(link) ? "trunk" : link.ends.find(end => !isSwitch(end)).type);
  for (const node of switches) {
    const rates = {};
    for (const link of node.cables)
      if (link.state !== "down") (rates[kind(link)] ??= []).push(link.mbps);
    node.usual = Object.fromEntries(Object.entries(rates).map(([k, v]) => [k, median(v)]));
  }
  for (const link of links) {
    const ends = link.ends.filter(isSwitch);
    const read = (link.counters ?? []).filter(Boolean);
    link.health = link.state;
    if (ends.length && ends.every(end => link.mbps < end.usual[kind(link)]))
      link.health = worse(link.health, "slow");
    if (read.some(end => end.rising)) link.health = worse(link.health, "errors");
    if (link.routes) link.load = largest(link.routes);
    if (read.length && link.mbps)
      link.traffic = largest(read.map(end => end.bytes_per_s)) * 8e-6 / link.mbps;
  }
}

// Parallel cables are drawn as one line, which shows their worst health and their highest load.
function bundle(links) {
  const bundles = new Map();
  for (const link of links) {
    const key = link.ends.map(end => end.id).sort().join();
    const held = bundles.get(key) ?? { ends: link.ends, health: "up", load: 0, traffic: 0 };
    held.health = worse(held.health, link.health);
    held.load = Math.max(held.load, link.load ?? 0);
    held.traffic = Math.max(held.traffic, link.traffic ?? 0);
    bundles.set(key, held);
  }
  return [...bundles.values()];
}

function buildModel(data) {
  const { nodes } = data;
  const links = connect(nodes);
  const switches = nodes.filter(isSwitch).sort(byName);
  rateLinks(switches, links);
  // An adapter inside a switch, such as a SHARP node, is drawn only if its link has a fault.
  for (const node of switches)
    node.hosts = node.hosts.filter(host => host.node.type !== "adapter" || host.link.health !== "up");
  // With no switch, the hosts themselves are drawn.
  const drawn = switches.length ? switches : nodes;
  const bundles = bundle(switches.length ? links.filter(isTrunk) : links);
  const loads = links.flatMap(link => link.routes ?? []);
  for (const node of nodes) node.key = `${node.name} ${node.guid}`.toLowerCase();
  return { nodes, links, drawn, bundles, loads, maxLoad: largest(loads) };
}
