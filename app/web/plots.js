// The two charts: a job's loss, and the map of words. Labels are text nodes, so users' words are never markup.
import { fill, h } from "./dom.js";

const ACCENT = "#14a394";
const MARKED = "#e8590c";
const MAX_LABELS = 150;
const LABEL_HEIGHT = 22;
const REACH = 10; // how near, in pixels, the pointer must be to a point
const LEAST_DRAG = 4;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/** The range of some values, with a margin on either side. */
function extent(values, margin) {
  const low = Math.min(...values);
  const high = Math.max(...values);
  const room = margin * (high - low) || 1;
  return [low - room, high + room];
}

/** Round values within a range, about `count` of them. */
function ticks([low, high], count, leastStep = 0) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, [1, 2, 5, 10].find((factor) => factor * power >= rough) * power);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

const share = (value, [low, high]) => (value - low) / (high - low);

/** Draw each epoch's loss. Places are percentages, so the chart follows its element's size. */
export function drawLoss(element, history) {
  const epochs = extent(history.map(({ epoch }) => epoch), 0.03);
  const losses = extent(history.map(({ loss }) => loss), 0.08);
  const across = (epoch) => 100 * share(epoch, epochs);
  const down = (loss) => 100 * (1 - share(loss, losses));
  const lossTick = (loss) => [
    svg("line", { class: "grid", x2: "100%", y1: `${down(loss)}%`, y2: `${down(loss)}%` }),
    svg("text", { x: -8, y: `${down(loss)}%`, dy: 4, "text-anchor": "end" }, String(loss)),
  ];
  const epochTick = (epoch) => svg("text", { x: `${across(epoch)}%`, y: "100%", dy: 16, "text-anchor": "middle" }, String(epoch));
  const marker = ({ epoch, loss }) =>
    svg("circle", { cx: `${across(epoch)}%`, cy: `${down(loss)}%`, r: 3, fill: ACCENT }, svg("title", {}, `epoch ${epoch}: ${loss.toFixed(4)}`));
  const points = history.map(({ epoch, loss }) => `${across(epoch)},${down(loss)}`).join(" ");
  const line = svg("polyline", { points, fill: "none", stroke: ACCENT, "stroke-width": 2, "vector-effect": "non-scaling-stroke" });
  const chart = svg(
    "svg",
    { class: "loss" },
    ticks(losses, 5).map(lossTick),
    ticks(epochs, 8, 1).map(epochTick),
    svg("text", { x: "50%", y: "100%", dy: 34, "text-anchor": "middle" }, "Epoch"),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, line),
    history.length <= 100 && history.map(marker),
  );
  fill(element, chart);
}

/** Choose as many of the first words in view as fit without overlapping, and place each label's centre. */
function fittingLabels(words, places, width, height) {
  const labels = [];
  for (const [at, [x, y]] of places.entries()) {
    if (labels.length === MAX_LABELS) break;
    if (x < 0 || x > width || y < 0 || y > height) continue;
    const half = 4 * words[at].length + 8;
    // Near an edge, a label moves inwards.
    const left = Math.max(half, Math.min(x, width - half));
    const top = y < LABEL_HEIGHT ? y + 13 : y - 13;
    const overlaps = (other) => Math.abs(other.top - top) < LABEL_HEIGHT && Math.abs(other.left - left) < other.half + half;
    if (!labels.some(overlaps)) labels.push({ at, left, top, half });
  }
  return labels;
}

function paintPoints(canvas, places, marksFirst) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const dot = ([x, y], radius) => {
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  };
  const many = places.length > 2000;
  Object.assign(context, { fillStyle: ACCENT, globalAlpha: many ? 0.25 : 0.4 });
  for (const place of places) dot(place, many ? 2 : 3.5);
  Object.assign(context, { fillStyle: MARKED, globalAlpha: 1 });
  if (marksFirst) dot(places[0], 4.5);
}

/** Draw the map. Drag or use the arrow keys to pan; scroll or use + and - to zoom. Returns the zoom function. */
export function drawMap(element, map, onChoose, marksFirst) {
  const canvas = h("canvas");
  const labels = h(".labels");
  fill(element, canvas, labels);
  // The ranges in view. The second runs downwards, as pixels do.
  let ranges = [extent(map.x, 0.08), extent(map.y, 0.08).reverse()];
  let places = [];
  let frame;

  function draw() {
    const { clientWidth: width, clientHeight: height } = element;
    places = map.words.map((_, at) => [width * share(map.x[at], ranges[0]), height * share(map.y[at], ranges[1])]);
    paintPoints(canvas, places, marksFirst);
    const label = ({ at, left, top }) => h("span", { style: `left: ${left}px; top: ${top}px`, "data-at": at }, map.words[at]);
    fill(labels, fittingLabels(map.words, places, width, height).map(label));
  }

  /** Scale the view about a point that stays where it is, and shift it. Both are in shares of the view. */
  function move(scale, shifts = [0, 0], fixed = [0.5, 0.5]) {
    ranges = ranges.map(([from, to], axis) => {
      const start = from + (to - from) * (shifts[axis] + fixed[axis] * (1 - scale));
      return [start, start + scale * (to - from)];
    });
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  const inShares = (x, y) => [x / element.clientWidth, y / element.clientHeight];

  function pointerPlace({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  function wordUnder(event) {
    if (event.target.dataset.at) return map.words[event.target.dataset.at];
    const [x, y] = pointerPlace(event);
    const distances = places.map((place) => Math.hypot(place[0] - x, place[1] - y));
    const least = Math.min(...distances);
    return least < REACH ? map.words[distances.indexOf(least)] : null;
  }

  let press = null;
  element.onpointerdown = (event) => {
    press = { place: pointerPlace(event), word: wordUnder(event), dragged: 0 };
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (!press) {
      element.title = wordUnder(event) ?? "";
      element.style.cursor = element.title ? "pointer" : "";
      return;
    }
    const place = pointerPlace(event);
    const back = press.place.map((before, axis) => before - place[axis]);
    press.dragged += Math.hypot(...back);
    press.place = place;
    move(1, inShares(...back));
  };
  element.onpointerup = () => {
    if (press?.word != null && press.dragged < LEAST_DRAG) onChoose(press.word);
  };
  element.onlostpointercapture = () => (press = null);
  element.onwheel = (event) => {
    event.preventDefault();
    move(Math.exp(Math.max(-0.3, Math.min(0.3, event.deltaY / 300))), [0, 0], inShares(...pointerPlace(event)));
  };
  const keys = { "+": [0.6], "=": [0.6], "-": [1 / 0.6], ArrowLeft: [1, [-0.2, 0]], ArrowRight: [1, [0.2, 0]], ArrowUp: [1, [0, -0.2]], ArrowDown: [1, [0, 0.2]] };
  element.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(...keys[event.key]);
  };
  new ResizeObserver(draw).observe(element);
  return move;
}
