// Fills every <div class="structure" data-src="URL"> with a view of the StructureView at that URL.

const KEY_TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// Shades from the back of the structure to its front, and how far the last fades into the background.
const SHADES = 8;
const FOG = 0.5;
const BOND_WIDTH = 0.17; // Å
// With more shapes than this, bonds are left out while the view moves.
const QUICK_SHAPES = 6000;

const dot = (u, v) => u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
const cross = (u, v) => [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
const add = (u, v, times = 1) => u.map((x, i) => x + times * v[i]);
const unit = (u) => u.map((x) => x / Math.hypot(...u));
const mix = (u, v, share) => u.map((x, i) => x + (v[i] - x) * share);
const rgb = (colour) => `rgb(${colour.join(" ")})`;
const ballRadius = (element) => 0.2 + 0.26 * element.radius;
const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// An orientation is the screen's right, up and towards-the-viewer directions, in the structure's frame.
function facing(towards, up) {
  const right = unit(cross(up, towards));
  return [right, cross(unit(towards), right), unit(towards)];
}

function turned([right, up, towards], sideways, downwards) {
  return facing(add(add(towards, right, -Math.tan(sideways)), up, Math.tan(downwards)), up);
}

// A lit ball with one sector for each [colour, share]; what is left over is a vacancy.
function ball(shares, size, fade = (colour) => colour) {
  const canvas = make("canvas", { width: size, height: size });
  const pen = canvas.getContext("2d");
  const r = size / 2;
  const sector = (colour, from, share) => {
    pen.beginPath();
    if (share < 1) pen.moveTo(r, r);
    pen.arc(r, r, r - 0.5, (from - 0.25) * 2 * Math.PI, (from + share - 0.25) * 2 * Math.PI);
    pen.fillStyle = colour;
    pen.fill();
  };
  let filled = 0;
  for (const [colour, share] of shares) {
    sector(rgb(fade(colour)), filled, share);
    filled += share;
  }
  if (filled < 0.999) sector(rgb(fade([236, 238, 240])), filled, 1 - filled);
  const light = pen.createRadialGradient(0.68 * r, 0.62 * r, 0, 0.9 * r, 0.88 * r, 1.15 * r);
  const stops = { 0: "#ffffffb0", 0.3: "#ffffff20", 0.5: "#00000000", 0.85: "#00000040", 1: "#00000080" };
  for (const [at, colour] of Object.entries(stops)) light.addColorStop(Number(at), colour);
  sector(light, 0, 1);
  pen.strokeStyle = "#00000050";
  pen.stroke();
  return canvas;
}

function colourOf(element) {
  return [1, 3, 5].map((at) => parseInt(element.colour.slice(at, at + 2), 16));
}

// Balls, half bonds and pieces of the cell's edges, each short enough to be sorted by the depth of its middle.
function shapesOf(view) {
  const elements = new Map(view.elements.map((element) => [element.symbol, element]));
  const kinds = view.occupancies.map((filling) => {
    const parts = Object.entries(filling).sort((one, other) => other[1] - one[1]);
    const shares = parts.map(([symbol, share]) => [colourOf(elements.get(symbol)), share]);
    return { shares, radius: ballRadius(elements.get(parts[0][0])), look: JSON.stringify(shares) };
  });
  const balls = view.atoms.map(([x, y, z, kind]) => ({ at: [x, y, z], kind: kinds[kind] }));
  const half = ({ at, kind }, to) => {
    const from = mix(at, to, Math.min(1, (0.92 * kind.radius) / Math.hypot(...add(to, at, -1))));
    return { at: mix(from, to, 0.5), from, to, kind };
  };
  const bonds = view.bonds.flatMap((ends) => {
    const middle = mix(balls[ends[0]].at, balls[ends[1]].at, 0.5);
    return ends.map((end) => half(balls[end], middle));
  });
  const halves = view.half_bonds.map(([atom, middle]) => half(balls[atom], middle));
  const edges = (view.cell?.vectors ?? []).flatMap((along, axis, vectors) => {
    const [u, v] = vectors.filter((_, other) => other !== axis);
    return [[0, 0, 0], u, v, add(u, v)].flatMap((corner) =>
      Array.from({ length: 24 }, (_, piece) => {
        const [from, at, to] = [0, 0.5, 1].map((part) => add(corner, along, (piece + part) / 24));
        return { from, at, to };
      }),
    );
  });
  return { bare: [...balls, ...edges], all: [...balls, ...edges, ...bonds, ...halves] };
}

class Scene {
  constructor(canvas, view) {
    this.canvas = canvas;
    this.cell = view.cell;
    this.axes = view.cell?.vectors ?? [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    this.axisNames = view.cell ? "abc" : "xyz";
    this.shapes = shapesOf(view);
    this.sprites = new Map();
    const points = this.shapes.bare.map((shape) => shape.at);
    const extreme = (pick) => points.reduce((best, point) => best.map((x, i) => pick(x, point[i])));
    this.centre = mix(extreme(Math.min), extreme(Math.max), 0.5);
    this.reach = points.reduce((far, point) => Math.max(far, Math.hypot(...add(point, this.centre, -1))), 1) + 0.7;
    this.reset();
  }

  reset() {
    this.zoom = 1;
    this.frame = turned(facing(this.axes[this.cell ? 0 : 2], this.axes[this.cell ? 2 : 1]), -0.35, 0.27);
    this.redraw();
  }

  lookAlong(axis) {
    this.frame = facing(this.axes[axis], this.axes[axis === 2 ? 1 : 2]);
    this.redraw();
  }

  turn(sideways, downwards) {
    const limited = (angle) => Math.max(-1, Math.min(1, angle));
    this.frame = turned(this.frame, limited(sideways), limited(downwards));
    this.redraw(true);
  }

  magnify(factor) {
    this.zoom = Math.max(0.4, Math.min(Math.max(4, this.reach / 2), this.zoom * factor));
    this.redraw(true);
  }

  redraw(moving = false) {
    const quick = moving && this.shapes.all.length > QUICK_SHAPES;
    cancelAnimationFrame(this.request);
    clearTimeout(this.settle);
    this.request = requestAnimationFrame(() => {
      this.draw(quick ? this.shapes.bare : this.shapes.all);
      if (quick) this.settle = setTimeout(() => this.redraw(), 250);
    });
  }

  draw(shapes) {
    const { canvas, centre, frame: [right, up, towards] } = this;
    const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
    const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
    if (!width || !height) return;
    const pen = canvas.getContext("2d");
    // A variable reads as its light-dark() text, so the theme's colours come from properties that use them.
    const style = getComputedStyle(canvas);
    const background = style.backgroundColor.match(/[\d.]+/g).slice(0, 3).map(Number);
    const scale = (this.zoom * Math.min(width, height)) / (2 * this.reach);
    const [left, top] = [width / 2 - scale * dot(centre, right), height / 2 + scale * dot(centre, up)];
    const place = (point) => [left + scale * dot(point, right), top - scale * dot(point, up)];
    const sprites = `${scale} ${background}`;
    if (sprites !== this.spritesFor) this.sprites.clear();
    this.spritesFor = sprites;

    // Edges are set back, so that they pass behind the atoms that lie on them.
    for (const shape of shapes) shape.depth = dot(shape.at, towards) - (shape.kind ? 0 : 0.7);
    shapes.sort((one, other) => one.depth - other.depth);
    const front = shapes.at(-1).depth;
    const span = Math.max(front - shapes[0].depth, 6);
    const line = (shape, colour, thickness) => {
      pen.beginPath();
      pen.moveTo(...place(shape.from));
      pen.lineTo(...place(shape.to));
      pen.strokeStyle = colour;
      pen.lineWidth = thickness;
      pen.stroke();
    };
    pen.lineCap = "round";
    for (const shape of shapes) {
      const { kind } = shape;
      const shade = Math.round(((front - shape.depth) / span) * SHADES);
      const fade = (colour) => mix(colour, background, (FOG * shade) / SHADES);
      if (!kind) line(shape, style.color, devicePixelRatio);
      else if (shape.from) line(shape, rgb(fade(mix(kind.shares[0][0], [70, 70, 70], 0.25))), BOND_WIDTH * scale);
      else {
        const radius = Math.max(kind.radius * scale, 1.5);
        const [x, y] = place(shape.at);
        if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
        const key = shade + kind.look;
        if (!this.sprites.has(key)) this.sprites.set(key, ball(kind.shares, Math.min(384, Math.ceil(2 * radius)), fade));
        pen.drawImage(this.sprites.get(key), x - radius, y - radius, 2 * radius, 2 * radius);
      }
    }
    this.drawCompass(pen, style);
  }

  drawCompass(pen, style) {
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(44, this.canvas.clientHeight - 44);
    Object.assign(pen, { font: `italic 600 12px ${style.fontFamily}`, textAlign: "center", textBaseline: "middle" });
    Object.assign(pen, { lineWidth: 1.5, strokeStyle: style.color, fillStyle: style.color });
    this.axes.map(unit).forEach((axis, index) => {
      const [x, y] = [dot(axis, this.frame[0]), -dot(axis, this.frame[1])];
      const length = Math.hypot(x, y);
      pen.beginPath();
      pen.moveTo(0, 0);
      pen.lineTo(24 * x, 24 * y);
      pen.stroke();
      const label = length < 0.05 ? [-8, 8] : [x, y].map((part) => part * (24 + 9 / length));
      pen.fillText(this.axisNames[index], ...label);
    });
  }
}

function listen(canvas, scene) {
  const pointers = new Map();
  const spread = () => {
    const [one, other] = pointers.values();
    return Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const before = pointers.size > 1 && spread();
    pointers.set(event.pointerId, event);
    if (before) scene.magnify(spread() / before);
    else scene.turn((event.clientX - last.clientX) / 120, (event.clientY - last.clientY) / 120);
  });
  for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, (event) => pointers.delete(event.pointerId));
  const onWheel = (event) => {
    // The wheel scrolls the page until the view has been clicked.
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    scene.magnify(Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 400));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in KEY_TURNS) scene.turn(...KEY_TURNS[key].map((step) => (step * Math.PI) / 24));
    else if (["+", "=", "-"].includes(key)) scene.magnify(key === "-" ? 0.8 : 1.25);
    else if (key === "0") scene.reset();
    else return;
    event.preventDefault();
  });
  canvas.addEventListener("themechange", () => scene.redraw());
  new ResizeObserver(() => scene.redraw()).observe(canvas);
}

function toolbar(scene) {
  const button = (text, name, onclick) => make("button", { type: "button", title: name, ariaLabel: name, onclick }, text);
  const group = (...buttons) => make("div", { className: "structure-buttons" }, ...buttons);
  return make(
    "div",
    { className: "structure-tools" },
    make("span", { className: "muted" }, "View along"),
    group(...[...scene.axisNames].map((name, axis) => button(name, `View along ${name}`, () => scene.lookAlong(axis)))),
    group(button("−", "Zoom out", () => scene.magnify(0.8)), button("+", "Zoom in", () => scene.magnify(1.25))),
    group(button("Reset", "Reset the view", () => scene.reset())),
  );
}

function formula(text) {
  return text.split(/([\d.]+)/).map((part, index) => (index % 2 ? make("sub", {}, part) : part));
}

function facts(view) {
  const { cell } = view;
  const sites = view.site_count === view.atom_count ? "" : ` on ${count(view.site_count)} sites`;
  const rows = [["Atoms", count(view.atom_count) + sites]];
  if (view.formula !== view.reduced_formula) rows.unshift(["In the cell", ...formula(view.formula)]);
  if (cell) {
    rows.push(...cell.lengths.map((length, axis) => ["abc"[axis], `${length.toFixed(4)} Å`]));
    rows.push(...cell.angles.map((angle, axis) => ["αβγ"[axis], `${angle.toFixed(2)}°`]));
    rows.push(["Volume", `${count(Number(cell.volume.toFixed(2)))} Å³`]);
  } else rows.push(["Cell", "None"]);
  const legend = view.elements.map((element) => {
    const swatch = Object.assign(ball([[colourOf(element), 1]], 48), { ariaHidden: "true" });
    return make("li", {}, swatch, element.symbol, " ", make("span", { className: "muted" }, count(element.amount)));
  });
  return make(
    "div",
    { className: "structure-facts" },
    make("p", { className: "structure-formula" }, ...formula(view.reduced_formula)),
    make("ul", { className: "structure-legend", ariaLabel: "Elements" }, ...legend),
    make("dl", {}, ...rows.flatMap(([name, ...value]) => [make("dt", {}, name), make("dd", {}, ...value)])),
    ...view.notes.map((note) => make("p", { className: "structure-note" }, note)),
  );
}

async function load(url) {
  const response = await fetch(url, { headers: { Accept: "application/json" } }).catch(() => {
    throw new Error("The structure could not be loaded: the server did not answer.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Error(typeof body?.detail === "string" ? body.detail : `The structure could not be loaded (status ${response.status}).`);
}

async function fill(box) {
  box.dataset.state = "loading";
  box.replaceChildren(make("p", { className: "structure-message", role: "status" }, "Reading the structure…"));
  try {
    const view = await load(box.dataset.src);
    const ariaLabel = `Structure of ${view.reduced_formula}. Arrow keys rotate, plus and minus zoom, 0 resets.`;
    const canvas = make("canvas", { className: "structure-canvas", tabIndex: 0, role: "application", ariaLabel });
    const scene = new Scene(canvas, view);
    listen(canvas, scene);
    const hint = make("p", { className: "structure-hint", ariaHidden: "true" }, "Drag to rotate");
    box.replaceChildren(make("div", { className: "structure-stage" }, canvas, hint, toolbar(scene)), facts(view));
    box.dataset.state = "ready";
  } catch (error) {
    const retry = make("button", { type: "button", onclick: () => fill(box) }, "Try again");
    box.replaceChildren(make("div", { className: "structure-message" }, make("p", { role: "alert" }, error.message), retry));
    box.dataset.state = "error";
  }
}

function fillNew() {
  document.querySelectorAll("div.structure[data-src]:not([data-state])").forEach(fill);
}

function repaint() {
  document.querySelectorAll(".structure-canvas").forEach((canvas) => canvas.dispatchEvent(new Event("themechange")));
}

fillNew();
// Live pages add previews after they have loaded.
new MutationObserver(fillNew).observe(document.body, { childList: true, subtree: true });
new MutationObserver(repaint).observe(document.documentElement, { attributeFilter: ["data-theme"] });
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
