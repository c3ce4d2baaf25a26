// Draws the model on a canvas, and lets the user pan, zoom and select a node.

const HEALTH_COLOURS = { up: "#7fa3a0", down: "#55606b", inactive: "#2f7de1", sidelined: "#8a5a2b",
  notice: "#5aa9d6", drained: "#7b5cd6", warning: "#e69500", critical: "#d92020" };
// A rare rate need be no fault, so no rate has the colour of a problem.
const RATE_COLOURS = ["#7fa3a0", "#2f7de1", "#d6249f", "#1d7a46", "#7b5cd6", "#8a5a2b"];
const RAMP = ["#b9c6d2", "#79b4d9", "#3f93b8", "#3fa580", "#b5b335", "#ec8a2a", "#c9302c"];
const INK = "#26384a", MARK = "#0b62e0";
const MAX_LINES = 3000; // The most cables drawn between two levels. More would be a blur, and slow.
const FONT = "11px system-ui, sans-serif";
const MIN_NAME_PITCH = 13; // The least room, in pixels, in which a switch gets its name.
const rateColour = rarity => RATE_COLOURS[Math.min(rarity, RATE_COLOURS.length - 1)];
// Both ends of a name tell switches apart, so a long one loses its middle.
const shorten = name => (name.length > 28 ? `${name.slice(0, 13)}…${name.slice(-14)}` : name);
const rampColour = share =>
  RAMP[share > 0 ? Math.min(RAMP.length - 1, Math.ceil(share * (RAMP.length - 1))) : 0];

class Picture {
  constructor(canvas, model, onPick) {
    Object.assign(this, { canvas, model, rows: layOut(model), pen: canvas.getContext("2d"),
      mode: "health", marked: new Set(), zoom: 1, left: 0, top: 0 });
    this.depth = largest(model.drawn.map(node => node.hosts.length));
    this.pen.font = FONT;
    for (const node of model.drawn) node.nameWidth = this.pen.measureText(shorten(node.plain_name)).width;
    this.listen(onPick);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  listen(onPick) {
    const { canvas } = this;
    let dragged = 0;
    canvas.addEventListener("wheel", event => {
      event.preventDefault();
      const zoom = Math.min(500, Math.max(1, this.zoom * (event.deltaY < 0 ? 1.3 : 1 / 1.3)));
      this.left = event.offsetX - (event.offsetX - this.left) * zoom / this.zoom;
      this.top = event.offsetY - (event.offsetY - this.top) * zoom / this.zoom;
      this.zoom = zoom;
      this.redraw();
    }, { passive: false });
    canvas.onpointerdown = () => { dragged = 0; };
    canvas.onpointermove = event => {
      canvas.title = this.nodeAt(event)?.plain_name ?? "";
      if (!event.buttons) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.left += event.movementX;
      this.top += event.movementY;
      this.redraw();
    };
    canvas.onclick = event => dragged > 4 || onPick(this.nodeAt(event));
  }

  nodeAt({ offsetX, offsetY }) {
    let nearest, best = 14;
    for (const spot of this.spots ?? []) {
      const distance = Math.hypot(spot.x - offsetX, spot.y - offsetY);
      if (distance < best) [nearest, best] = [spot.node, distance];
    }
    return nearest;
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  // The names of one row all lie flat, all stand upright, or are left out. Sets that, and returns
  // the height that they take.
  fitNames(row, width) {
    const pitch = row[0].room * this.zoom * width, longest = largest(row.map(node => node.nameWidth));
    const isUpright = longest + 6 >= pitch;
    for (const node of row) node.isUpright = isUpright;
    return isUpright && pitch >= MIN_NAME_PITCH ? longest : 14;
  }

  // A tree zooms only sideways, so that all levels stay in sight.
  projectTree(width, height) {
    const MAX_ROW_GAP = 320, { rows } = this;
    const names = rows.map(row => this.fitNames(row, width - 40));
    const above = 24 + (rows.length > 1 ? names.at(-1) : 0);
    const below = 20 + this.cell * this.depth + (names[0] ?? 0);
    const span = Math.min(height - above - below, MAX_ROW_GAP * (rows.length - 1));
    const top = above + (height - above - below - span) / 2;
    for (const node of this.model.drawn) {
      node.px = this.centre.x + this.zoom * (node.x - 0.5) * (width - 40);
      node.py = top + node.y * span;
      node.pitch = node.room * this.zoom * (width - 40);
    }
  }

  projectRing(width, height) {
    const names = largest(this.model.drawn.map(node => node.nameWidth));
    const size = Math.min(width, height);
    const side = this.zoom * Math.max(size / 2, size - 2 * (names + 16 + this.cell * this.depth));
    for (const node of this.model.drawn) {
      node.px = this.centre.x + (node.x - 0.5) * side;
      node.py = this.centre.y + (node.y - 0.5) * side;
      node.pitch = node.room * side;
    }
  }

  project(width, height) {
    const { zoom } = this;
    this.left = Math.min(0, Math.max(width * (1 - zoom), this.left));
    this.top = Math.min(0, Math.max(height * (1 - zoom), this.top));
    this.cell = Math.min(7, height * (this.rows ? 0.15 : 0.05) / (this.depth || 1));
    this.centre = { x: this.left + zoom * width / 2, y: this.top + zoom * height / 2 };
    if (this.rows) this.projectTree(width, height);
    else this.projectRing(width, height);
  }

  colour(link) {
    if (this.mode === "health" || link.state === "down") return HEALTH_COLOURS[link.health];
    if (this.mode === "rate") return rateColour(link.rarity);
    return rampColour(this.mode === "routes" ? link.load / this.model.topLoad : link.traffic);
  }

  // Such a cable is always drawn, and stands out.
  isUnusual(link) {
    if (this.mode === "rate" && link.rarity)
      return this.model.rates[link.rarity].links.length * 10 < this.model.links.length;
    return link.state === "down" || (this.mode === "health" && link.health !== "up");
  }

  // Returns the control point of a cable's curve. A cable within one row is arched, so that it does
  // not hide behind the switches between its ends.
  bend(a, b) {
    const x = (a.px + b.px) / 2, y = (a.py + b.py) / 2;
    if (this.rows) return [x, a.py === b.py ? y - Math.min(110, Math.abs(a.px - b.px) / 3) : y];
    const pull = Math.min(0.8, 2.5 * Math.hypot(a.x - b.x, a.y - b.y));
    return [x + (this.centre.x - x) * pull, y + (this.centre.y - y) * pull];
  }

  stroke(bundles, alpha, width) {
    const { pen } = this;
    Object.assign(pen, { globalAlpha: alpha, lineWidth: width });
    for (const line of bundles) {
      const [a, b] = line.ends;
      pen.strokeStyle = this.colour(line);
      pen.setLineDash(line.state === "down" ? [5, 3] : []);
      pen.beginPath();
      pen.moveTo(a.px, a.py);
      pen.quadraticCurveTo(...this.bend(a, b), b.px, b.py);
      pen.stroke();
    }
    pen.globalAlpha = 1;
    pen.setLineDash([]);
  }

  // Draws the cables between two levels, fainter the more there are. Returns false if only a sample
  // was drawn.
  drawLayer(lines, fade) {
    const weight = line => (this.mode === "routes" ? line.load : line.traffic);
    lines.sort((a, b) => weight(b) - weight(a));
    const usual = weight(lines[lines.length >> 1]);
    const heavy = lines.slice(0, MAX_LINES / 10)
      .filter(line => ["routes", "traffic"].includes(this.mode) && weight(line) > 1.5 * usual);
    // Sampling by multiples of the golden ratio cannot fall into step with a regular cabling
    // pattern.
    const some = lines.filter((_, i) => i * 0.6180339887 % 1 < MAX_LINES / lines.length);
    const reach = median(some.map(({ ends: [a, b] }) => Math.hypot(a.px - b.px, a.py - b.py)));
    this.stroke(some.reverse(), fade * Math.min(0.85, 1.2e5 / (some.length * reach)), 1);
    this.stroke(heavy.reverse(), fade * 0.8, 1.2);
    return some.length === lines.length;
  }

  drawCables(width) {
    const fade = this.marked.size ? 0.3 : 1, layers = [], odd = [], own = [];
    for (const line of this.model.bundles) {
      const [a, b] = line.ends;
      if (Math.max(a.px, b.px) < 0 || Math.min(a.px, b.px) > width) continue;
      if (this.marked.has(a) || this.marked.has(b)) own.push(line);
      if (this.isUnusual(line)) odd.push(line);
      else (layers[this.rows ? Math.min(a.level, b.level) : 0] ??= []).push(line);
    }
    const isSampled = layers.map(lines => this.drawLayer(lines, fade)).includes(false);
    this.stroke(odd, fade, odd.length > 100 ? 1 : 2);
    this.stroke(own.slice(0, MAX_LINES), 0.9, own.length > 200 ? 0.6 : 1.6);
    this.canvas.dispatchEvent(new CustomEvent("drawn", { detail: isSampled }));
  }

  // Draws a switch's hosts, in the switch's own coordinates, where y points away from the fabric.
  drawHosts(node, size) {
    const { pen, cell } = this, turn = this.rows ? 0 : node.angle - Math.PI / 2;
    node.hosts.forEach(({ node: host, link }, i) => {
      const y = 8 + i * cell, marked = this.marked.has(host);
      const odd = marked || this.isUnusual(link);
      const wide = odd ? Math.max(size, 5) : size;
      pen.fillStyle = marked ? MARK
        : this.mode === "routes" ? HEALTH_COLOURS[link.health] : this.colour(link);
      pen.fillRect(-wide / 2, y, wide, odd ? Math.max(cell - 1, 4) : cell > 3 ? cell - 1 : cell);
      this.spots.push({ node: host, x: node.px - Math.sin(turn) * (y + cell / 2),
        y: node.py + Math.cos(turn) * (y + cell / 2) });
    });
  }

  drawName(node, isUpright) {
    const { pen } = this, name = shorten(node.plain_name);
    const past = 12 + (this.rows ? this.depth : node.hosts.length) * this.cell;
    pen.fillStyle = INK;
    if (this.rows && !isUpright) {
      pen.textAlign = "center";
      pen.translate(0, node.level ? -14 : past + 6);
    } else if (this.rows) {
      pen.textAlign = node.level ? "left" : "right";
      pen.translate(0, node.level ? -9 : past);
      pen.rotate(-Math.PI / 2);
    } else {
      const flipped = Math.cos(node.angle) < 0;
      pen.textAlign = flipped ? "right" : "left";
      pen.translate(0, past);
      pen.rotate(flipped ? -Math.PI / 2 : Math.PI / 2);
    }
    pen.strokeText(name, 0, 0);
    pen.fillText(name, 0, 0);
  }

  drawNode(node) {
    const { pen } = this, size = Math.max(1, Math.min(18, node.pitch * 0.72));
    const marked = this.marked.has(node), wide = marked || node.remarks.length ? Math.max(size, 6) : size;
    pen.save();
    pen.translate(node.px, node.py);
    if (!this.rows) pen.rotate(node.angle - Math.PI / 2);
    const health = node.present ? node.health : worse(node.health, "down");
    pen.fillStyle = marked ? MARK : health === "up" && isSwitch(node) ? INK : HEALTH_COLOURS[health];
    pen.fillRect(-wide / 2, marked ? -7 : -5, wide, marked ? 14 : 10);
    this.spots.push({ node, x: node.px, y: node.py });
    this.drawHosts(node, size);
    if (node.pitch >= MIN_NAME_PITCH) this.drawName(node, node.isUpright);
    else if (marked && this.marked.size <= 8) this.drawName(node, false);
    pen.restore();
  }

  draw() {
    const { canvas, pen } = this, { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.project(width, height);
    this.drawCables(width);
    this.spots = [];
    Object.assign(pen, { font: FONT, textBaseline: "middle",
      strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
    for (const node of this.model.drawn)
      if (node.px > -50 && node.px < width + 50) this.drawNode(node);
    pen.fillStyle = "#566575";
    this.rows?.forEach(row => {
      if (row[0].pitch >= MIN_NAME_PITCH) return;
      const caption = `${row.length} switches, ${row[0].plain_name} to ${row.at(-1).plain_name}`;
      pen.strokeText(caption, 2, row[0].py - 15);
      pen.fillText(caption, 2, row[0].py - 15);
    });
  }
}
