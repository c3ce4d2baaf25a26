// Fills the panels around the picture. NodeDescriptions are untrusted, so data enters the document
// only as text nodes, never as HTML.

const MAX_LISTED = 200;
const $ = id => document.getElementById(id);
const number = value => value.toLocaleString("en");
const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const data = JSON.parse($("data").textContent);
const model = buildModel(data);
const picture = new Picture($("canvas"), model, select);

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span", [], { className: "swatch" });
  made.style.background = colour;
  return made;
}

function nodeButton(node, text = node.name) {
  return element("button", [text], { className: "node", onclick: () => select(node) });
}

const endButton = (link, side) =>
  nodeButton(link.ends[side], `${link.ends[side].name}:${link.ports[side]}`);

function fillList(list, items, render) {
  list.replaceChildren(...items.slice(0, MAX_LISTED).map(render));
  if (items.length > MAX_LISTED) list.append(`and ${number(items.length - MAX_LISTED)} more`);
}

function cableRow(link, side) {
  const notes = (link.counters ?? []).flatMap((end, i) => Object.entries(end?.errors ?? {})
    .map(([kind, total]) => `${kind} ${number(total)} ${i === side ? "here" : "there"}`));
  if (link.health !== "up") notes.unshift(link.health);
  if (link.traffic) notes.push(`${(100 * link.traffic).toFixed(1)}% busy`);
  return element("tr", [
    [swatch(HEALTH_COLOURS[link.health]), link.ports[side]],
    [endButton(link, 1 - side), element("p", [notes.join(", ")])],
    [link.state === "down" ? "" : link.rate],
    [link.routes ? number(link.routes[side]) : ""],
  ].map(cell => element("td", cell)));
}

function showDetails(node) {
  $("details").hidden = !node;
  if (!node) return;
  const ends = node.cables
    .flatMap(link => [0, 1].filter(side => link.ends[side] === node).map(side => ({ link, side })))
    .sort((a, b) => a.link.ports[a.side] - b.link.ports[b.side]);
  const facts = [node.type, node.guid, ...node.lids.map(lid => `LID ${lid}`)];
  if (!node.present) facts.push("not on the fabric");
  $("details").replaceChildren(
    element("h2", [node.name]),
    element("p", [facts.join(" · ")]),
    element("table", [
      element("tr", ["Port", "Peer", "Rate", "Routes out"].map(text => element("th", [text]))),
      ...ends.map(({ link, side }) => cableRow(link, side)),
    ]));
}

// A host is hard to see in a large fabric, so its leaf switch is highlighted with it.
function mark(nodes) {
  const leaves = nodes.filter(node => !isSwitch(node))
    .flatMap(node => node.cables.map(link => farEnd(link, node)));
  picture.marked = new Set([...nodes, ...leaves]);
  picture.redraw();
}

function select(node) {
  showDetails(node);
  mark(node ? [node] : []);
}

function search() {
  const text = $("search").value.trim().toLowerCase();
  const isExact = node => node.name.toLowerCase() === text || node.lids.includes(Number(text));
  const found = text ? model.nodes.filter(node => node.key.includes(text) || isExact(node)) : [];
  found.sort((a, b) => isExact(b) - isExact(a));
  $("found").hidden = !text;
  $("match-count").textContent = count(found.length, "match", "matches");
  fillList($("matches"), found, node => nodeButton(node));
  showDetails(found.length === 1 || (found.length && isExact(found[0])) ? found[0] : null);
  mark(found);
}

function showProblems() {
  const byGuid = new Map(model.nodes.map(node => [node.guid, node]));
  const stated = [
    ...data.status?.problems ?? [],
    ...data.fault ? [{ kind: "routing", message: data.fault }] : [],
    ...(data.cut_off ?? []).map(place =>
      ({ kind: "cut-off", message: `${place.name} (${place.guid}) has no way to the subnet` })),
  ];
  const cables = model.links.filter(link => link.health !== "up")
    .sort((a, b) => HEALTH.indexOf(b.health) - HEALTH.indexOf(a.health));
  const problemItem = ({ kind, message, advice }) => {
    const node = byGuid.get(message.match(/0x[0-9a-f]{16}/)?.[0]);
    return [element("b", [kind]), " ", node ? nodeButton(node, message) : message,
      element("p", [advice ?? ""])];
  };
  const cableItem = link => [swatch(HEALTH_COLOURS[link.health]), element("b", [link.health]), " ",
    endButton(link, 0), " – ", endButton(link, 1), link.health === "slow" ? `, ${link.rate}` : ""];
  $("problem-count").textContent = [stated.length && count(stated.length, "problem"),
    cables.length && `${count(cables.length, "cable")} to look at`].filter(Boolean).join(", ")
    || "No problems";
  fillList($("problems"), [...stated, ...cables],
    item => element("li", item.ends ? cableItem(item) : problemItem(item)));
}

function showHistogram() {
  const { loads, maxLoad } = model, BINS = 24, step = Math.ceil((maxLoad + 1) / BINS);
  const bins = Array(Math.ceil((maxLoad + 1) / step)).fill(0);
  $("spread").textContent = loads.length
    ? `Pairs of hosts on each direction of ${count(loads.length / 2, "cable")} between switches: ` +
      `median ${number(median(loads))}, most ${number(maxLoad)}.`
    : "No routes cross a cable between switches.";
  if (!loads.length) return;
  for (const load of loads) bins[Math.floor(load / step)]++;
  $("histogram").append(...bins.map((links, i) => {
    const last = Math.min(maxLoad, (i + 1) * step - 1);
    const bar = element("div", [],
      { title: `${number(i * step)} to ${number(last)} routes: ${count(links, "link")}` });
    bar.style.height = links ? `max(2px, ${100 * links / largest(bins)}%)` : 0;
    bar.style.background = rampColour(last / maxLoad);
    return bar;
  }));
  $("axis").append(...[0, maxLoad >> 1, maxLoad].map(load => element("span", [number(load)])));
}

function setMode() {
  const mode = picture.mode = $("mode").value;
  const bound = share => (mode === "routes" ? number(Math.floor(share * model.maxLoad))
    : `${Math.round(100 * share)}%`);
  const present = new Set(model.links.map(link => link.health));
  const keys = mode === "health"
    ? HEALTH.filter(health => present.has(health)).map(health => [HEALTH_COLOURS[health], health])
    : RAMP.map((colour, i) => [colour, (i ? "≤ " : "") + bound(i / (RAMP.length - 1))]);
  $("legend").replaceChildren(...keys.map(([colour, text]) => element("span", [swatch(colour), text])));
  picture.redraw();
}

function showHeading() {
  const present = type => model.nodes.filter(node => node.present && node.type === type).length;
  document.title = $("title").textContent = `weft: ${data.source ?? "the live fabric"}`;
  $("summary").textContent = [
    data.status?.state,
    count(present("switch"), "switch", "switches"),
    count(present("host") + present("adapter"), "adapter"),
    count(model.links.filter(link => link.state !== "down").length, "cable"),
    data.engine ? `routed by ${data.engine}` : "not routed by this manager",
    `${new Date(data.time * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ].filter(Boolean).join(" · ");
}

// The URL's fragment can set the search and the colouring: page.html#search=leaf3&colour=routes
function start() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const modes = ["health", model.loads.length && "routes",
    model.links.some(link => "traffic" in link) && "traffic"].filter(Boolean);
  $("mode").append(...modes.map(mode => new Option(mode, mode, false, mode === wanted.get("colour"))));
  $("mode").onchange = setMode;
  $("search").value = wanted.get("search") ?? "";
  $("search").oninput = search;
  $("fit").onclick = () => {
    picture.zoom = 1;
    picture.redraw();
  };
  $("canvas").addEventListener("drawn", ({ detail: isSampled }) => {
    $("hint").textContent = "Each cell beside a switch is a host. Scroll to zoom, drag to move, " +
      `click for details.${isSampled ? " Only a sample of the sound cables is drawn." : ""}`;
  });
  showHeading();
  showProblems();
  showHistogram();
  setMode();
  search();
}

start();
