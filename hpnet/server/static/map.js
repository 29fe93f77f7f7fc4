// A map of the sales, on which the home is placed. Points are [east, north] in kilometres.

const TILE_PIXELS = 256, MOST_TILES = 300;

export class SalesMap {
  constructor(canvas, description, onPlace) {
    Object.assign(this, { canvas, description, onPlace, home: null, tileAddress: null, tiles: new Map() });
    this.showAll();
    this.listen();
  }

  /** Frame the sales, without the few strays. */
  showAll() {
    const spans = [0, 1].map((axis) => {
      const sorted = Float64Array.from(this.description.points, (point) => point[axis]).sort();
      return [0.005, 0.995].map((share) => sorted[Math.floor(share * sorted.length)]);
    });
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.centre = spans.map(([low, high]) => (low + high) / 2);
    this.pixelsPerKm = 0.9 * Math.min(...spans.map(([low, high], axis) => size[axis] / Math.max(high - low, 0.2)));
    this.draw();
  }

  /** The model's own [east, north] coordinates of a point. */
  toCoordinates(point) {
    return point.map((km, axis) => this.description.centre[axis] + km / this.description.km_per_unit[axis]);
  }

  toPoint(coordinates) {
    return coordinates.map((value, axis) => (value - this.description.centre[axis]) * this.description.km_per_unit[axis]);
  }

  nearestSale([east, north]) {
    const distances = this.description.points.map(([x, y]) => Math.hypot(x - east, y - north));
    return distances.reduce((best, distance, at) => (distance < distances[best] ? at : best), 0);
  }

  goTo(point) {
    this.centre = point;
    this.pixelsPerKm = Math.max(this.pixelsPerKm, 150);
    this.draw();
  }

  zoom(factor) {
    this.pixelsPerKm = Math.min(Math.max(this.pixelsPerKm * factor, 0.05), 5000);
    this.draw();
  }

  toPixel([east, north]) {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth / 2 + (east - this.centre[0]) * this.pixelsPerKm, clientHeight / 2 - (north - this.centre[1]) * this.pixelsPerKm];
  }

  fromPixel([x, y]) {
    const { clientWidth, clientHeight } = this.canvas;
    return [this.centre[0] + (x - clientWidth / 2) / this.pixelsPerKm, this.centre[1] - (y - clientHeight / 2) / this.pixelsPerKm];
  }

  move(right, down) {
    this.centre = [this.centre[0] + right / this.pixelsPerKm, this.centre[1] - down / this.pixelsPerKm];
    this.draw();
  }

  listen() {
    const canvas = this.canvas;
    let last = null, travelled = 0;
    canvas.onpointerdown = (event) => {
      [last, travelled] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (last?.pointerId !== event.pointerId) return;
      const step = [last.clientX - event.clientX, last.clientY - event.clientY];
      [last, travelled] = [event, travelled + Math.hypot(...step)];
      this.move(...step);
    };
    canvas.onpointerup = (event) => {
      if (last && travelled < 6) this.onPlace(this.fromPixel([event.offsetX, event.offsetY]));
      last = null;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.3 : 1 / 1.3);
    };
    canvas.onkeydown = (event) => {
      const action = {
        ArrowLeft: () => this.move(-20, 0), ArrowRight: () => this.move(20, 0),
        ArrowUp: () => this.move(0, -20), ArrowDown: () => this.move(0, 20),
        "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(0.5),
        Enter: () => this.onPlace(this.centre),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    };
    canvas.onfocus = canvas.onblur = window.onresize = () => this.draw();
  }

  draw() {
    const canvas = this.canvas, { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d"), dot = this.pixelsPerKm > 60 ? 3.5 : 1.5;
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (this.tileAddress) this.drawTiles(pen, width, height);
    pen.fillStyle = "#1f5f9e88";
    for (const point of this.description.points) {
      const [x, y] = this.toPixel(point);
      if (x > 0 && y > 0 && x < width && y < height) pen.fillRect(x - dot / 2, y - dot / 2, dot, dot);
    }
    if (this.home) {
      Object.assign(pen, { fillStyle: "#d9731a", strokeStyle: "white", lineWidth: 2 });
      pen.arc(...this.toPixel(this.home), 7, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
    pen.fillStyle = "#1c2733";
    if (canvas.matches(":focus-visible")) {
      pen.fillRect(width / 2 - 12, height / 2 - 0.5, 24, 1);
      pen.fillRect(width / 2 - 0.5, height / 2 - 12, 1, 24);
    }
    const km = 10 ** Math.floor(Math.log10(150 / this.pixelsPerKm));
    pen.fillRect(8, height - 9, km * this.pixelsPerKm, 2);
    pen.fillText(km < 1 ? `${Math.round(1000 * km)} m` : `${km} km`, 8, height - 14);
  }

  /** Web Mercator tiles. Over the width of the canvas, their corners place them well enough. */
  drawTiles(pen, width, height) {
    const worldPixels = 360 * this.description.km_per_unit[0] * this.pixelsPerKm;
    const z = Math.min(Math.max(Math.round(Math.log2(worldPixels / TILE_PIXELS)), 0), 19), count = 2 ** z;
    const tileAt = (pixel) => {
      const [longitude, latitude] = this.toCoordinates(this.fromPixel(pixel));
      const radians = (Math.min(Math.max(latitude, -85), 85) * Math.PI) / 180;
      return [(longitude + 180) / 360, (1 - Math.asinh(Math.tan(radians)) / Math.PI) / 2].map((share) => Math.floor(share * count));
    };
    const corner = (x, y) => {
      const latitude = (Math.atan(Math.sinh(Math.PI * (1 - (2 * y) / count))) * 180) / Math.PI;
      return this.toPixel(this.toPoint([(360 * x) / count - 180, latitude]));
    };
    const [first, last] = [tileAt([0, 0]), tileAt([width, height])];
    for (let x = first[0]; x <= last[0]; x++) {
      for (let y = first[1]; y <= last[1]; y++) {
        const image = this.tile(z, ((x % count) + count) % count, y);
        const [[left, top], [right, bottom]] = [corner(x, y), corner(x + 1, y + 1)];
        if (image.complete && image.naturalWidth) pen.drawImage(image, left, top, right - left, bottom - top);
      }
    }
  }

  tile(z, x, y) {
    const src = this.tileAddress.replace("{z}", z).replace("{x}", x).replace("{y}", y);
    if (this.tiles.size > MOST_TILES) this.tiles.clear();
    if (!this.tiles.has(src)) this.tiles.set(src, Object.assign(new Image(), { src, onload: () => this.draw() }));
    return this.tiles.get(src);
  }
}
