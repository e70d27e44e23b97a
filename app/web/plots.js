// Charts, drawn by Plotly. It is large, so it loads only when a view needs it.

const INK = "#71807c"; // legible on both the light and the dark page
const ACCENT = "#14a394";
const MARKED = "#e8590c";
const FONT = { family: "system-ui, sans-serif", size: 12, color: INK };
const CLEAR = { paper_bgcolor: "transparent", plot_bgcolor: "transparent", font: FONT, showlegend: false };
const MAX_LABELS = 150;
let loaded;

export function loadPlotly() {
  loaded ??= new Promise((resolve, reject) => {
    const onerror = () => ((loaded = null), reject(new Error("The plotting library could not be loaded.")));
    document.head.append(Object.assign(document.createElement("script"), { src: "/static/plotly.js", onload: resolve, onerror }));
  });
  return loaded;
}

// Plotly reads tags in its labels.
const asText = (word) => word.replace(/[&<>]/g, (character) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[character]);

export function releasePlots(root) {
  for (const plot of root.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
}

export async function drawLoss(element, history) {
  await loadPlotly();
  const axis = (text) => ({ title: { text }, gridcolor: "#71807c33", zeroline: false, fixedrange: true });
  const line = {
    x: history.map(({ epoch }) => epoch),
    y: history.map(({ loss }) => loss),
    mode: history.length > 30 ? "lines" : "lines+markers",
    line: { color: ACCENT },
    hovertemplate: "epoch %{x}: %{y:.4f}<extra></extra>",
  };
  const xaxis = { ...axis("Epoch"), ...(history.length < 10 && { dtick: 1 }) };
  const layout = { ...CLEAR, margin: { t: 8, r: 8, b: 40, l: 56 }, xaxis, yaxis: axis("Loss") };
  if (element.isConnected) await Plotly.react(element, [line], layout, { displayModeBar: false, responsive: true });
}

/** As many of the first words in view as fit without overlapping. */
function fittingLabels({ words, x, y }, [left, right], [bottom, top], width, height) {
  const [labels, boxes] = [{ x: [], y: [], text: [], textposition: [] }, []];
  for (let at = 0; at < words.length && boxes.length < MAX_LABELS; at++) {
    const half = 4 * words[at].length + 8;
    let [across, up] = [((x[at] - left) / (right - left)) * width, ((y[at] - bottom) / (top - bottom)) * height];
    if (across < 0 || across > width || up < 0 || up > height) continue;
    // Near an edge, a label stands on its point's inner side.
    const [side, shift] = across < half ? ["right", half] : across > width - half ? ["left", -half] : ["center", 0];
    const [level, drop] = up > height - 20 ? ["bottom", 22] : ["top", 0];
    [across, up] = [across + shift, up - drop];
    if (boxes.some((box) => Math.abs(box.up - up) < 22 && Math.abs(box.across - across) < box.half + half)) continue;
    boxes.push({ across, up, half });
    labels.x.push(x[at]), labels.y.push(y[at]), labels.text.push(asText(words[at]));
    labels.textposition.push(`${level} ${side}`);
  }
  return labels;
}

function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = 0.08 * (high - low) || 1;
  return [low - margin, high + margin];
}

/** Drag or use the arrow keys to pan; scroll or use + and - to zoom. Returns the zoom function. */
export async function drawMap(element, map, onChoose, marksFirst) {
  await loadPlotly();
  const labelsIn = (xRange, yRange) => fittingLabels(map, xRange, yRange, element.clientWidth, element.clientHeight);
  const [xRange, yRange] = [extent(map.x), extent(map.y)];
  const many = map.words.length > 2000;
  const points = {
    type: many && document.createElement("canvas").getContext("webgl") ? "scattergl" : "scatter",
    mode: "markers",
    x: map.x,
    y: map.y,
    text: map.words.map(asText),
    marker: { color: ACCENT, size: many ? 4 : 7, opacity: many ? 0.25 : 0.4 },
    hovertemplate: "%{text}<extra></extra>",
  };
  const textfont = { color: getComputedStyle(element).color, size: 13 };
  const labels = { mode: "text", hoverinfo: "skip", textfont, ...labelsIn(xRange, yRange) };
  const mark = { mode: "markers", x: [map.x[0]], y: [map.y[0]], marker: { color: MARKED, size: 9 }, hoverinfo: "skip", visible: marksFirst };
  const layout = {
    ...CLEAR,
    dragmode: "pan",
    margin: { t: 0, r: 0, b: 0, l: 0 },
    xaxis: { visible: false, range: xRange },
    yaxis: { visible: false, range: yRange },
  };
  await Plotly.newPlot(element, [points, labels, mark], layout, { scrollZoom: true, displayModeBar: false, responsive: true, showTips: false });
  const ranges = () => [element.layout.xaxis.range, element.layout.yaxis.range];
  element.on("plotly_click", ({ points: [point] }) => onChoose(map.words[point.pointIndex]));
  element.on("plotly_relayout", () => {
    const { x, y, text, textposition } = labelsIn(...ranges());
    Plotly.restyle(element, { x: [x], y: [y], text: [text], textposition: [textposition] }, 1);
  });

  const move = (scale, ...shifts) => {
    const [across, up] = ranges().map(([low, high], at) => {
      const [middle, half] = [(low + high) / 2 + (shifts[at] ?? 0) * (high - low), (scale * (high - low)) / 2];
      return [middle - half, middle + half];
    });
    Plotly.relayout(element, { "xaxis.range": across, "yaxis.range": up });
  };
  const keys = { "+": [0.6], "=": [0.6], "-": [1 / 0.6], ArrowLeft: [1, -0.2], ArrowRight: [1, 0.2], ArrowUp: [1, 0, 0.2], ArrowDown: [1, 0, -0.2] };
  element.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(...keys[event.key]);
  });
  return move;
}
