// Builds a graph of nodes and cables from the report's data. The page's scripts share one scope,
// and run in the order that ctl/local.mk lists.
"use strict";

// What a cable's colour can say, from best to worst: its state, or the severity of a problem at it.
const HEALTH = ["up", "down", "inactive", "sidelined", "notice", "drained", "warning", "critical"];
const collator = new Intl.Collator("en", { numeric: true });
const byName = (a, b) => collator.compare(a.plain_name, b.plain_name);
const isSwitch = node => node.type === "switch";
const isTrunk = link => link.ends.every(isSwitch);
const farEnd = (link, node) => link.ends[link.ends[0] === node ? 1 : 0];
const largest = values => values.reduce((a, b) => Math.max(a, b), 0);
const median = values => Float64Array.from(values).sort()[values.length >> 1] ?? 0;
const worse = (a, b) => (HEALTH.indexOf(a) >= HEALTH.indexOf(b) ? a : b);

function connect(nodes) {
  const byId = new Map(nodes.map(node => [node.id, node]));
  for (const node of nodes)
    Object.assign(node, { cables: [], hosts: [], peers: new Set(), health: "up", remarks: [] });
  return nodes.flatMap(node => node.links.map(link => {
    link.ends = [node, byId.get(link.to)];
    link.health = link.state === "avoided" ? "drained" : link.state;
    link.remarks = [];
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

function measure(links) {
  for (const link of links) {
    const read = (link.counters ?? []).filter(Boolean);
    if (link.routes) link.load = largest(link.routes);
    if (read.length && link.mbps)
      link.traffic = largest(read.map(end => end.bytes_per_s)) * 8e-6 / link.mbps;
  }
}

// Returns the rates of the cables that are up, the commonest first, and gives each cable its index.
function groupByRate(links) {
  const byRate = new Map();
  for (const link of links.filter(link => link.state !== "down")) {
    const rate = link.rate.replace(" ", "");
    if (!byRate.has(rate)) byRate.set(rate, { rate, links: [] });
    byRate.get(rate).links.push(link);
  }
  const rates = [...byRate.values()].sort((a, b) => b.links.length - a.links.length);
  rates.forEach((group, rarity) => group.links.forEach(link => { link.rarity = rarity; }));
  return rates;
}

// Returns the node or the cable at a place of a problem or a drain, if the picture has it.
function findPlace(byGuid, { guid, port }) {
  const node = byGuid.get(guid);
  const isAt = link => link.ends.some((end, i) => end === node && link.ports[i] === port);
  return port ? node?.cables.find(isAt) : node;
}

// The page judges nothing. Its problems are those of `weftctl status`, or for a capture what
// `weftctl plan` says of it.
function listProblems({ status, fault, cut_off: cutOff = [] }) {
  const critical = (kind, message, places) => ({ kind, severity: "critical", message, places });
  return [
    ...status?.problems ?? [],
    ...fault ? [critical("routing", fault, [])] : [],
    ...cutOff.length ? [critical("cut-off", "These have no way to the subnet.", cutOff)] : [],
  ];
}

function listOutOfService({ status }) {
  const entry = kind => item => ({ ...item, kind, places: [item] });
  const isByWeft = ({ cause }) => cause && cause !== "administrator";
  return [
    ...(status?.drains ?? []).map(item => entry(isByWeft(item) ? "isolated" : "drained")(item)),
    ...(status?.disabled ?? []).map(entry("disabled")),
  ];
}

// Gives each node and cable the problems and drains that name it, and the worst of their colours.
function attachRemarks(byGuid, remarks) {
  for (const remark of remarks)
    for (const thing of new Set(remark.places.map(place => findPlace(byGuid, place)))) {
      if (!thing) continue;
      thing.remarks.push(remark);
      thing.health = worse(thing.health, remark.severity ?? "drained");
    }
}

// Parallel cables are drawn as one line, which shows the worst, the busiest and the rarest of them.
function bundle(links) {
  const bundles = new Map();
  for (const link of links) {
    const key = link.ends.map(end => end.id).sort().join();
    const held = bundles.get(key) ?? { ends: link.ends, health: "up", load: 0, traffic: 0, rarity: 0 };
    held.health = worse(held.health, link.health);
    if (link.state === "down") held.state = "down";
    for (const measure of ["load", "traffic", "rarity"])
      held[measure] = Math.max(held[measure], link[measure] ?? 0);
    bundles.set(key, held);
  }
  return [...bundles.values()];
}

function buildModel(data) {
  const { nodes } = data;
  const links = connect(nodes);
  const byGuid = new Map(nodes.map(node => [node.guid, node]));
  const switches = nodes.filter(isSwitch).sort(byName);
  const problems = listProblems(data), outOfService = listOutOfService(data);
  const rates = groupByRate(links);
  measure(links);
  attachRemarks(byGuid, [...problems, ...outOfService]);
  // An adapter inside a switch, such as a SHARP node, is drawn only if its link has a fault.
  for (const node of switches)
    node.hosts = node.hosts.filter(host => host.node.type !== "adapter" || host.link.health !== "up");
  // With no switch, the hosts themselves are drawn.
  const drawn = switches.length ? switches : nodes;
  const bundles = bundle(switches.length ? links.filter(isTrunk) : links);
  const loads = links.flatMap(link => link.routes ?? []);
  for (const node of nodes) node.key = `${node.name} ${node.guid}`.toLowerCase();
  // The colours of loads end at `topLoad`. Only a load well above the usual one is orange or red.
  const maxLoad = largest(loads), topLoad = Math.max(maxLoad, 2.5 * median(loads.filter(Boolean)));
  return { nodes, links, byGuid, problems, outOfService, rates, drawn, bundles, loads, maxLoad, topLoad };
}
