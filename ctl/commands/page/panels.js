// Fills the panels around the picture. NodeDescriptions are untrusted, so data enters the document
// only as text nodes, never as HTML.

const MAX_LISTED = 200;
const $ = id => document.getElementById(id);
const number = value => value.toLocaleString("en");
const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const utc = time => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const data = JSON.parse($("data").textContent);
const isStandby = data.on_standby === true;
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

function nodeButton(node, text = node.plain_name) {
  return element("button", [text], { className: "node", onclick: () => select(node) });
}

const endButton = (link, side) =>
  nodeButton(link.ends[side], `${link.ends[side].plain_name}:${link.ports[side]}`);

function fillList(list, items, render, total = items.length) {
  const listed = items.slice(0, MAX_LISTED);
  list.replaceChildren(...listed.map(render));
  if (total > listed.length) list.append(`and ${number(total - listed.length)} more`);
}

function cableRow(link, side) {
  const notes = (link.counters ?? []).flatMap((end, i) => Object.entries(end?.errors ?? {})
    .map(([kind, total]) => `${kind} ${number(total)} ${i === side ? "here" : "there"}`));
  notes.unshift(...link.remarks.map(({ kind, reason }) => (reason ? `${kind}: ${reason}` : kind)));
  if (link.state !== "up" && !link.remarks.length) notes.unshift(link.health);
  if (link.traffic) notes.push(`${(100 * link.traffic).toFixed(1)}% busy`);
  return element("tr", [
    [swatch(HEALTH_COLOURS[link.health]), link.ports[side]],
    [endButton(link, 1 - side), element("p", [notes.join(", ")])],
    [link.state === "down" ? "" : link.rate.replace(" ", "")],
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
  if (node.name !== node.plain_name) facts.push(node.name);
  if (!node.present) facts.push("not on the fabric");
  $("details").replaceChildren(
    element("h2", [node.plain_name]),
    element("p", [facts.join(" · ")]),
    element("ul", node.remarks.map(remarkItem)),
    element("table", [
      element("tr", ["Port", "Peer", "Rate", "Routes out"].map(text => element("th", [text]))),
      ...ends.map(({ link, side }) => cableRow(link, side)),
    ]));
}

// A host is hard to see in a large fabric, so its leaf switch is highlighted with it.
// While nothing else is highlighted, the job that the report is about is.
function mark(chosen) {
  const nodes = chosen.length ? chosen
    : (data.job?.nodes ?? []).map(guid => model.byGuid.get(guid)).filter(Boolean);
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
  const isExact = node => [node.name, node.plain_name].some(name => name.toLowerCase() === text) ||
    node.lids.includes(Number(text));
  const found = text ? model.nodes.filter(node => node.key.includes(text) || isExact(node)) : [];
  found.sort((a, b) => isExact(b) - isExact(a));
  $("found").hidden = !text;
  $("match-count").textContent = count(found.length, "match", "matches");
  fillList($("matches"), found, node => nodeButton(node));
  showDetails(found.length === 1 || (found.length && isExact(found[0])) ? found[0] : null);
  mark(found);
}

// A place need not be in the picture: its node may have left before weftd started.
function placeText(place) {
  const endText = ({ guid, name, port }) => {
    const node = model.byGuid.get(guid);
    const text = `${node?.plain_name ?? name}${port ? `:${port}` : ""}`;
    return node ? nodeButton(node, text) : text;
  };
  return [endText(place), ...place.peer ? [" – ", endText(place.peer)] : []];
}

// Makes the list item of a problem, a drain or a disabled port.
function remarkItem(remark) {
  const { kind, severity, since, owner, places } = remark;
  const facts = [severity, owner && `by ${owner}`, since && `since ${utc(since)}`,
    remark.jobs && `touches ${count(remark.job_count, "job")}: ${remark.jobs.join(", ")}`].filter(Boolean);
  // The places are links to the nodes, so the message can do without their GUIDs.
  const message = places.length ? remark.message?.replace(/ \(0x[0-9a-f]{16}\)/g, "") : remark.message;
  const total = remark.place_count ?? places.length, rest = element("ul");
  fillList(rest, places.slice(1), place => element("li", placeText(place)), total - 1);
  return element("li", [
    swatch(HEALTH_COLOURS[severity ?? "drained"]), element("b", [kind]), " ",
    ...places.length ? placeText(places[0]) : [],
    element("p", [facts.join(" · ")]),
    element("div", [message ?? remark.reason ?? ""]),
    element("p", [remark.advice ?? ""]),
    ...total > 1 ? [element("details", [element("summary", [count(total - 1, "more place")]), rest])] : [],
  ]);
}

function showProblems() {
  const { problems, outOfService } = model;
  const unlisted = Object.values(data.status?.unlisted_problems ?? {}).reduce((a, b) => a + b, 0);
  const notices = problems.filter(problem => problem.severity === "notice").length;
  const others = problems.length + unlisted - notices;
  $("problem-count").textContent = isStandby ? "Only the master knows the problems"
    : !data.status && !others ? "The routes verify"
    : `${others ? count(others, "problem") : "No problems"}${notices ? `, ${count(notices, "notice")}` : ""}`;
  $("problem-note").textContent = [
    !data.status && "Only a running weftd judges links and nodes.",
    isStandby && "This manager is not the master. A cable that is down is not drawn.",
    isStandby && problems.length && "Its own problems follow.",
    ...(data.warnings ?? []).map(warning => `Warning: ${warning}.`),
  ].filter(Boolean).join(" ");
  fillList($("problems"), problems, remarkItem, problems.length + unlisted);
  $("out-of-service").hidden = !outOfService.length;
  fillList($("drains"), outOfService, remarkItem);
}

// The cables of a rate are listed if they are few, and not the commonest.
function showRates() {
  const FEW = 10;
  const cableItem = link => element("li", [endButton(link, 0), " – ", endButton(link, 1)]);
  fillList($("rates"), model.rates, ({ rate, links }, rarity) => {
    const list = element("ul");
    if (rarity) fillList(list, links, cableItem);
    const heading = [swatch(rateColour(rarity)), element("b", [rate]), ` ${count(links.length, "cable")}`];
    const open = links.length <= FEW && !data.status;
    return element("li", rarity ? [element("details", [element("summary", heading), list], { open })] : heading);
  });
}

function showHistogram() {
  const { loads, maxLoad } = model, BINS = 24, step = Math.ceil((maxLoad + 1) / BINS);
  const bins = Array(Math.ceil((maxLoad + 1) / step)).fill(0);
  $("routes").hidden = !loads.length;
  if (!loads.length) return;
  $("spread").textContent =
    `Pairs of hosts on each direction of ${count(loads.length / 2, "cable")} between switches: ` +
    `median ${number(median(loads))}, most ${number(maxLoad)}.`;
  for (const load of loads) bins[Math.floor(load / step)]++;
  $("histogram").append(...bins.map((links, i) => {
    const last = Math.min(maxLoad, (i + 1) * step - 1);
    const bar = element("div", [],
      { title: `${number(i * step)} to ${number(last)} routes: ${count(links, "link")}` });
    bar.style.height = links ? `max(2px, ${100 * links / largest(bins)}%)` : 0;
    bar.style.background = rampColour(last / model.topLoad);
    return bar;
  }));
  $("axis").append(...[0, maxLoad >> 1, maxLoad].map(load => element("span", [number(load)])));
}

function setMode() {
  const mode = picture.mode = $("mode").value;
  const bound = share => (mode === "routes" ? number(Math.floor(share * model.topLoad))
    : `${Math.round(100 * share)}%`);
  const present = new Set([...model.links, ...model.drawn].map(thing => thing.health));
  const keys = {
    health: HEALTH.filter(health => present.has(health)).map(health => [HEALTH_COLOURS[health], health]),
    rate: model.rates.map(({ rate }, rarity) => [rateColour(rarity), rate]),
  }[mode] ?? RAMP.map((colour, i) => [colour, (i ? "≤ " : "") + bound(i / (RAMP.length - 1))]);
  $("legend").replaceChildren(...keys.map(([colour, text]) => element("span", [swatch(colour), text])));
  picture.redraw();
}

function showHeading() {
  const present = type => model.nodes.filter(node => node.present && node.type === type).length;
  const whole = isStandby ? "the fabric, as a standby reads it" : "the live fabric";
  document.title = $("title").textContent = `weft: ${data.source ?? (data.job ? `job ${data.job.id}` : whole)}`;
  $("summary").textContent = [
    data.status?.state,
    count(present("switch"), "switch", "switches"),
    count(present("host") + present("adapter"), "adapter"),
    count(model.links.filter(link => link.state !== "down").length, "cable"),
    data.engine ? `routed by ${data.engine}` : "not routed by this manager",
    utc(data.time * 1000),
  ].filter(Boolean).join(" · ");
}

// The URL's fragment can set the search and the colouring: page.html#search=leaf3&colour=routes
function start() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const modes = ["health", "rate", model.loads.length && "routes",
    model.links.some(link => "traffic" in link) && "traffic"].filter(Boolean);
  const first = wanted.get("colour") ?? (data.status || model.problems.length ? "health" : "rate");
  $("mode").append(...modes.map(mode => new Option(mode, mode, false, mode === first)));
  $("mode").onchange = setMode;
  $("search").value = wanted.get("search") ?? "";
  $("search").oninput = search;
  $("fit").onclick = () => {
    picture.zoom = 1;
    picture.redraw();
  };
  $("canvas").addEventListener("drawn", ({ detail: isSampled }) => {
    $("hint").textContent = [picture.depth && "Each cell beside a switch is an adapter port.",
      "Scroll to zoom, drag to move, click for details.",
      isSampled && "Only a sample of the ordinary cables is drawn."].filter(Boolean).join(" ");
  });
  showHeading();
  showProblems();
  showRates();
  showHistogram();
  setMode();
  search();
}

start();
