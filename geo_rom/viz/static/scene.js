// Draws the scenes of wire.py on a 2D canvas, so the browser needs no OpenGL either.
// A scene is rasterised once for each camera, to the cell and the weights under each pixel.
// New values then cost one pass over the pixels, however many cells there are.
(() => {
  "use strict";
  const WHITE = 0xffffffff, INK = 0xff3c3430, MOST_PIXELS = 2.6e6;
  const WALL = -2, LINE = -3, EMPTY = -1;

  const bytes = (data) =>
    typeof data === "string" ? Uint8Array.from(atob(data), (c) => c.charCodeAt(0)) : data.slice();
  const floats = (data) => new Float32Array(bytes(data).buffer);
  const unpack = (piece) =>
    piece && {
      size: piece.size,
      points: floats(piece.points),
      cells: new Uint32Array(bytes(piece.cells).buffer),
    };
  // Four digits, or as many as tell apart the values of a narrow range.
  const number = (value, [low, high] = [0, value]) => {
    const extra = Math.floor(Math.log10(Math.abs(value / (high - low)))) || 0;
    return String(+value.toPrecision(4 + (high > low ? Math.min(Math.max(extra, 0), 8) : 0)));
  };
  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const turned = (vector, axis, angle) => {
    const [x, y, z] = axis, [a, b, c] = vector, cos = Math.cos(angle), sin = Math.sin(angle);
    const cross = [y * c - z * b, z * a - x * c, x * b - y * a];
    return vector.map((v, i) => v * cos + cross[i] * sin + axis[i] * dot(axis, vector) * (1 - cos));
  };
  const add = (parent, tag, className) =>
    parent.appendChild(Object.assign(document.createElement(tag), { className }));

  class Raster {
    constructor(width, height) {
      const count = width * height;
      Object.assign(this, { width, height });
      this.cell = new Int32Array(count);
      this.shade = new Uint8Array(count);
      [this.depth, this.u, this.v] = [0, 1, 2].map(() => new Float32Array(count));
    }

    clear() {
      this.cell.fill(EMPTY);
      this.depth.fill(-Infinity);
    }

    // `p` holds x and y in pixels, and z towards the eye. `mark` replaces the cells' numbers.
    triangles(p, cells, { hollow, lit, mark, lift = 0 }) {
      const { width, height, cell, shade, depth, u, v } = this;
      for (let k = 0; k < cells.length; k += 3) {
        const a = 3 * cells[k], b = 3 * cells[k + 1], c = 3 * cells[k + 2];
        const x = p[a], y = p[a + 1], z = p[a + 2] + lift;
        const bx = p[b] - x, by = p[b + 1] - y, bz = p[b + 2] - p[a + 2];
        const cx = p[c] - x, cy = p[c + 1] - y, cz = p[c + 2] - p[a + 2];
        const area = bx * cy - by * cx;
        if (area === 0 || (hollow && area < 0)) continue;
        const nx = by * cz - bz * cy, ny = bz * cx - bx * cz;
        const facing = Math.abs(0.9 * area - 0.2 * nx - 0.38 * ny);
        const light = lit ? 165 + (90 * facing) / Math.sqrt(nx * nx + ny * ny + area * area) : 255;
        const left = Math.max(0, Math.ceil(x + Math.min(0, bx, cx)));
        const right = Math.min(width - 1, Math.floor(x + Math.max(0, bx, cx)));
        const bottom = Math.min(height - 1, Math.floor(y + Math.max(0, by, cy)));
        for (let j = Math.max(0, Math.ceil(y + Math.min(0, by, cy))); j <= bottom; j++) {
          for (let i = left, at = j * width + left; i <= right; i++, at++) {
            const s = ((i - x) * cy - (j - y) * cx) / area, t = ((j - y) * bx - (i - x) * by) / area;
            if (s < -1e-5 || t < -1e-5 || s + t > 1.00001) continue;
            const near = z + s * bz + t * cz;
            if (near < depth[at]) continue;
            depth[at] = near, cell[at] = mark ?? k, u[at] = s, v[at] = t, shade[at] = light;
          }
        }
      }
    }

    // Segments, or dots if `size` is 1, drawn with a round pen.
    strokes(p, cells, size, { radius, mark, lift = 0 }) {
      const { width, height, cell, shade, depth, u, v } = this;
      for (let k = 0; k < cells.length; k += size) {
        const a = 3 * cells[k], b = 3 * cells[k + size - 1];
        const dx = p[b] - p[a], dy = p[b + 1] - p[a + 1], dz = p[b + 2] - p[a + 2];
        const steps = Math.min(2e4, Math.ceil(2 * Math.hypot(dx, dy)));
        for (let step = 0; step <= steps; step++) {
          const s = steps && step / steps;
          const x = p[a] + s * dx, y = p[a + 1] + s * dy, near = p[a + 2] + s * dz + lift;
          for (let j = Math.max(0, Math.ceil(y - radius)); j <= y + radius && j < height; j++) {
            for (let i = Math.max(0, Math.ceil(x - radius)); i <= x + radius && i < width; i++) {
              const at = j * width + i;
              if (near < depth[at] || (i - x) ** 2 + (j - y) ** 2 > radius ** 2) continue;
              depth[at] = near, cell[at] = mark ?? k, u[at] = s, v[at] = 0, shade[at] = 255;
            }
          }
        }
      }
    }

    value(at, { cells, size }, values) {
      const k = this.cell[at], first = values[cells[k]];
      const second = values[cells[size > 1 ? k + 1 : k]], third = values[cells[k + size - 1]];
      return first + this.u[at] * (second - first) + this.v[at] * (third - first);
    }

    paint(pixels, piece, { values, range: [low, high], palette }) {
      const { cell, shade } = this, gain = 256 / (high - low), colours = Uint8Array.from(palette.flat());
      for (let at = 0; at < pixels.length; at++) {
        const k = cell[at];
        if (k === EMPTY || k === LINE) {
          pixels[at] = k === LINE ? INK : WHITE;
          continue;
        }
        let red = 240, green = 243, blue = 248;
        if (k !== WALL) {
          const level = (this.value(at, piece, values) - low) * gain;
          const entry = 3 * (level < 0 ? 0 : level > 255 ? 255 : level | 0);
          red = colours[entry], green = colours[entry + 1], blue = colours[entry + 2];
        }
        const light = shade[at] + 1;
        pixels[at] =
          0xff000000 | (((blue * light) >> 8) << 16) | ((green * light) & 0xff00) | ((red * light) >> 8);
      }
    }
  }

  // One or more panels with one camera. Drag turns it and shift-drag pans. The wheel zooms,
  // with Ctrl on a page that scrolls.
  class Stage {
    constructor(element, count) {
      element.classList.add("stage");
      this.panels = Array.from({ length: count }, () => {
        const figure = add(element, "figure", "");
        const title = add(figure, "figcaption", "");
        const canvas = add(add(figure, "div", "view"), "canvas", "");
        const [bar, ticks, label, probe] = ["bar", "ticks", "label", "probe"].map((name) =>
          add(figure, "div", name),
        );
        canvas.setAttribute("role", "img");
        return { title, canvas, bar, ticks, label, probe };
      });
      this.panels.forEach(({ canvas }) => this.listen(canvas));
      new ResizeObserver(() => this.moved()).observe(this.panels[0].canvas.parentNode);
    }

    setGeometry(geometry) {
      const [piece, walls, outline] = [geometry.piece, geometry.walls, geometry.outline].map(unpack);
      this.scene = { ...geometry, piece, walls, outline };
      this.stale = true;
      // The camera keeps its place, so that a shape is seen to grow, and steps back if it must.
      const { middle, extent } = (this.camera ??= this.home());
      const needed = (i) => geometry.extent[i] + 2 * Math.abs(geometry.middle[i] - middle[i]);
      this.camera.extent = extent.map((length, i) => Math.max(length, needed(i)));
    }

    // Each layer has a title, a label, values at the piece's vertices, a range and a palette.
    show(layers) {
      this.layers = layers;
      layers.forEach(({ title, label, range: [low, high], palette }, i) => {
        const panel = this.panels[i];
        panel.title.textContent = panel.canvas.ariaLabel = title;
        panel.label.textContent = label;
        const stops = palette.filter((_, j) => j % 15 === 0).map((colour) => `rgb(${colour})`);
        panel.bar.style.background = `linear-gradient(to right, ${stops})`;
        panel.ticks.replaceChildren();
        const rough = (high - low) / (layers.length > 1 ? 6 : 8);
        const power = 10 ** Math.floor(Math.log10(rough));
        const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
        for (let j = Math.ceil(low / step); j * step <= high; j++) {
          const tick = add(panel.ticks, "span", "");
          tick.textContent = number(j * step, [low, high]);
          tick.style.left = `${(100 * (j * step - low)) / (high - low)}%`;
        }
      });
      this.draw();
    }

    home() {
      const { camera: frame, middle, extent } = this.scene;
      return { frame, middle, extent, zoom: 1, shift: [0, 0] };
    }

    reset() {
      this.camera = this.home();
      this.moved();
    }

    moved() {
      this.stale = true;
      this.request ??= requestAnimationFrame(() => ((this.request = null), this.draw()));
    }

    draw() {
      if (!this.layers) return;
      if (this.stale) this.rasterise();
      this.panels.forEach(({ canvas }, i) => {
        this.raster.paint(new Uint32Array(this.image.data.buffer), this.scene.piece, this.layers[i]);
        canvas.getContext("2d", { alpha: false }).putImageData(this.image, 0, 0);
      });
    }

    rasterise() {
      const { clientWidth, clientHeight } = this.panels[0].canvas.parentNode;
      const affordable = Math.sqrt(MOST_PIXELS / (clientWidth * clientHeight * this.panels.length));
      const density = Math.min(this.grip ? 1 : 2, affordable);
      const [width, height] = [clientWidth, clientHeight].map((n) => Math.round(n * density) || 1);
      if (this.raster?.width !== width || this.raster.height !== height) {
        this.raster = new Raster(width, height);
        this.image = new ImageData(width, height);
        this.panels.forEach(({ canvas }) => Object.assign(canvas, { width, height }));
      }
      const { raster, scene } = this, { frame, middle, extent, zoom, shift } = this.camera;
      const [dx, dy, dz] = scene.middle.map((x, i) => x - middle[i]);
      const [across, down] = scene.camera.map((row) => dot(row.map(Math.abs), extent));
      const scale = 0.94 * zoom * Math.min(width / across, height / down);
      const project = ({ points }) => {
        const [[a, b, c], [d, e, f], [g, h, k]] = frame.map((row) => row.map((x) => x * scale));
        const seen = new Float32Array(points.length);
        for (let i = 0; i < points.length; i += 3) {
          const x = points[i] + dx, y = points[i + 1] + dy, z = points[i + 2] + dz;
          seen[i] = width * (0.5 + shift[0]) + a * x + b * y + c * z;
          seen[i + 1] = height * (0.5 + shift[1]) - d * x - e * y - f * z;
          seen[i + 2] = g * x + h * y + k * z;
        }
        return seen;
      };
      const { piece, walls, outline, hollow, lit, solid } = scene;
      raster.clear();
      if (walls?.size === 3) {
        raster.triangles(project(walls), walls.cells, { hollow: solid, lit: true, mark: WALL });
      }
      if (piece.size === 3) {
        raster.triangles(project(piece), piece.cells, { hollow, lit, lift: 0.5 });
      } else {
        const dots = (0.4 * scale * Math.max(across, down)) / Math.sqrt(piece.cells.length);
        const radius = piece.size === 1 ? Math.min(Math.max(dots, 1.5), 12) : 2 * density;
        raster.strokes(project(piece), piece.cells, piece.size, { radius, lift: 4 });
      }
      const pen = { radius: Math.max(0.6, 0.45 * density), mark: LINE, lift: 3 * density };
      raster.strokes(project(outline), outline.cells, 2, pen);
      this.stale = false;
    }

    listen(canvas) {
      canvas.oncontextmenu = (event) => event.preventDefault();
      canvas.ondblclick = () => this.reset();
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        this.grip = this.layers && event;
      };
      canvas.onlostpointercapture = () => ((this.grip = null), this.moved());
      canvas.onpointermove = (event) => (this.grip ? this.drag(event) : this.probe(event));
      canvas.onwheel = (event) => {
        if (!event.ctrlKey && document.documentElement.scrollHeight > innerHeight) return;
        event.preventDefault();
        const factor = Math.exp(-Math.sign(event.deltaY) * 0.15), { camera } = this;
        const at = [event.offsetX / canvas.clientWidth - 0.5, event.offsetY / canvas.clientHeight - 0.5];
        camera.zoom *= factor;
        camera.shift = camera.shift.map((shift, i) => at[i] + factor * (shift - at[i]));
        this.moved();
      };
    }

    drag(event) {
      const dx = event.clientX - this.grip.clientX, dy = event.clientY - this.grip.clientY;
      const { camera } = this, { clientWidth, clientHeight } = event.target;
      if (this.scene.planar || event.shiftKey || event.buttons > 1) {
        camera.shift = [camera.shift[0] + dx / clientWidth, camera.shift[1] + dy / clientHeight];
      } else {
        const tilted = camera.frame.map((row) => turned(row, camera.frame[0], -dy / 150));
        camera.frame = tilted.map((row) => turned(row, [0, 0, 1], -dx / 150));
      }
      this.grip = event;
      this.moved();
    }

    probe({ offsetX, offsetY, target }) {
      if (!this.raster || this.stale) return;
      const { raster } = this, density = raster.width / target.clientWidth;
      const at = Math.floor(offsetY * density) * raster.width + Math.floor(offsetX * density);
      this.panels.forEach(({ probe }, i) => {
        const value = raster.cell[at] >= 0 && raster.value(at, this.scene.piece, this.layers[i].values);
        probe.textContent = value === false ? "" : `At the pointer: ${number(value, this.layers[i].range)}`;
      });
    }
  }

  window.geoRom = { Stage, floats, number };
})();
