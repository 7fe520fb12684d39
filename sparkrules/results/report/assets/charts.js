// The charts of each kind of result. Each takes the rows that the table holds, in its order.

const BLUE = "#1f5f9e";
const LIFT_COLOURS = [[0, "#8cc0de"], [0.5, "#3c6fb5"], [1, "#7a1c63"]];
const MOST_DOTS = 4000;
const MOST_BARS = 15;

// Plotly reads tags and entities in labels, so names are escaped to show as typed.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const valuesOf = (name, rows) => Array.from(rows, (row) => columns[name].values[row]);
const axis = (text, more) => ({ title: { text, standoff: 8 }, gridcolor: "#edf0f4", zeroline: false, automargin: true, ...more });

/** Logarithmic for values that lie far apart. Over `most` decades, only powers of ten get a tick. */
function logScale(values, most) {
  const decades = Math.log10(Math.max(...values) / Math.min(...values));
  const dtick = decades > most ? Math.ceil(decades / 12) : "D2";
  return decades > 1.3 && decades < Infinity ? { type: "log", dtick, minorloglabels: "complete" } : { type: "linear" };
}

/** A long name loses its middle, since names often differ only at one end. */
function label(text, most) {
  const letters = [...text];
  if (letters.length > most) letters.splice(most >> 1, letters.length - most + 1, "…");
  return plain(letters.join(""));
}

function draw(id, traces, layout) {
  const common = {
    height: 400,
    margin: { l: 10, r: 10, t: 24, b: 10 },
    font: { family: "system-ui, sans-serif", color: "#1d2733" },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", align: "left" },
    showlegend: false,
  };
  const modeBarButtons = [["toImage", "resetScale2d"]];
  return Plotly.react(id, traces, { ...common, ...layout }, { responsive: true, displaylogo: false, modeBarButtons });
}

function tally(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts];
}

function bars(id, labelled, title, more = {}, height = 400) {
  const y = labelled.map((_, at) => at);
  const hovertext = labelled.map(([text, value]) => `${label(text, 120)}: ${FORMATS.number(value)}`);
  const x = labelled.map(([, value]) => value);
  const ticktext = labelled.map(([text]) => `${label(text, 44)} `);
  draw(id, [{ type: "bar", orientation: "h", x, y, hovertext, hoverinfo: "text", marker: { color: BLUE }, ...more }], {
    height,
    xaxis: axis(title),
    yaxis: axis("", { tickvals: y, ticktext, autorange: "reversed", showgrid: false }),
  });
}

function histogram(id, counts, xaxis, title, width) {
  const [x, y] = [0, 1].map((at) => counts.map((pair) => pair[at]));
  draw(id, [{ type: "bar", x, y, width, hoverinfo: "x+y", marker: { color: BLUE } }], { xaxis, yaxis: axis(title) });
}

function ruleDots(rows, size) {
  const facts = (row) => ["count", "confidence", "lift", "ln_p"].map((name) => `${columns[name].label} ${textOf(columns[name], row)}`);
  const sides = (row) => [columns.antecedent, columns.consequent].map((column) => label(textOf(column, row), 70));
  const hovertext = Array.from(rows, (row) => `${sides(row).join("<br>⇒ ")}<br>${facts(row).join(" · ")}`);
  const marker = { size, color: valuesOf("lift", rows), coloraxis: "coloraxis", line: { color: "white", width: 0.5 } };
  return { mode: "markers", hovertext, hoverinfo: "text", marker };
}

/** The first rule of each cell of a grid, as fine as stays quick to draw. */
function thinned(rows) {
  const [support, confidence] = [columns.support.values, columns.confidence.values];
  let kept = rows;
  for (let cells = 400; kept.length > MOST_DOTS; cells *= 0.75) {
    const taken = new Set();
    kept = kept.filter((row) => {
      const cell = Math.round(Math.log10(support[row]) * cells) * 1000 + Math.round(confidence[row] * cells);
      return !taken.has(cell) && taken.add(cell);
    });
  }
  return kept;
}

function scatter(rows, coloraxis) {
  const shown = thinned(rows).slice().reverse();
  const [x, y] = [valuesOf("support", shown), valuesOf("confidence", shown)];
  const sharing = `${FORMATS.count(shown.length)} dots stand for ${FORMATS.count(rows.length)} rules. Filter to see more.`;
  const capped = valuesOf("lift", shown).some((lift) => lift > coloraxis.cmax);
  byId("scatter-caption").textContent =
    (shown.length < rows.length ? sharing : "Point at a rule to read it.") +
    (capped ? ` Darkest: lift ≥ ${FORMATS.number(coloraxis.cmax)}.` : "");
  draw("scatter", [{ ...ruleDots(shown, shown.length > 500 ? 6 : 11), x, y }], {
    xaxis: axis("Support", { ...logScale(x, 2.5), tickformat: ".3~p" }),
    yaxis: axis("Confidence", { tickformat: ".3~p" }),
    coloraxis,
  });
}

/** Antecedent items on the left, a dot for each rule, consequent items on the right. */
function graph(strongest, coloraxis) {
  const rows = Array.from(strongest);
  const consequents = rows.map((row) => textOf(columns.consequent, row));
  const groupOf = (row) => consequents.indexOf(textOf(columns.consequent, row));
  rows.sort((a, b) => groupOf(a) - groupOf(b));
  const spread = (list) => list.map((_, at) => (at + 0.5) / list.length);
  const heights = spread(rows);
  const edges = { x: [], y: [], mode: "lines", hoverinfo: "skip", line: { color: "#b4c0cd", width: 1.2, shape: "spline" } };

  const [left, right] = [columns.antecedent, columns.consequent].map((column, side) => {
    const nodes = new Map();
    rows.forEach((row, at) => {
      for (const item of itemsOf(column, row)) {
        const key = isNegated(column, row) ? ~item : item;
        if (!nodes.has(key)) nodes.set(key, { item, text: (key < 0 ? "not " : "") + data.names[item], rules: [] });
        nodes.get(key).rules.push(heights[at]);
      }
    });
    // An item sits level with its rules, so that few edges cross.
    const level = (node) => node.rules.reduce((a, b) => a + b) / node.rules.length;
    const sorted = [...nodes.values()].sort((a, b) => level(a) - level(b));
    const y = spread(sorted);
    const x = 2 * side - 1;
    sorted.forEach((node, at) => {
      for (const height of node.rules) {
        edges.x.push(x, 0.75 * x, 0.25 * x, 0, null);
        edges.y.push(y[at], 0.9 * y[at] + 0.1 * height, 0.1 * y[at] + 0.9 * height, height, null);
      }
    });
    const marker = { size: 10, color: "#5b6878", symbol: side ? "triangle-right" : "square" };
    const [hovertext, customdata] = [sorted.map((node) => label(node.text, 120)), sorted.map((node) => node.item)];
    const ticktext = sorted.map((node) => label(node.text, Math.floor(byId("graph").clientWidth / 22)));
    return {
      trace: { x: y.map(() => x), y, mode: "markers", marker, hovertext, customdata, hoverinfo: "text", yaxis: side ? "y2" : "y" },
      axis: axis("", { range: [1, 0], fixedrange: true, showgrid: false, ticklabelstandoff: 4, tickmode: "array", tickvals: y, ticktext }),
    };
  });
  const dots = { ...ruleDots(rows, 15), x: rows.map(() => 0), y: heights };
  const isNew = !byId("graph").on;
  draw("graph", [edges, left.trace, right.trace, dots], {
    height: Math.max(400, 16 * Math.max(left.trace.y.length, right.trace.y.length)),
    xaxis: axis("", { range: [-1.06, 1.06], fixedrange: true, showgrid: false, side: "top", tickvals: [-1, 0, 1], ticktext: ["if", "rule", "then"] }),
    yaxis: left.axis,
    yaxis2: { ...right.axis, overlaying: "y", side: "right" },
    coloraxis: { ...coloraxis, showscale: false },
  });
  if (isNew) byId("graph").on("plotly_click", ({ points }) => points[0].customdata >= 0 && chooseItem(points[0].customdata));
}

const CHARTS = {
  rules(rows) {
    // A few rare rules have huge lifts, which would leave one colour for all the others.
    const lifts = Float64Array.from(valuesOf("lift", rows).filter(Number.isFinite)).sort();
    const [cmin, cmax] = [lifts[0], lifts[Math.ceil(0.95 * (lifts.length - 1))]];
    const colorbar = { title: { text: "Lift" }, thickness: 10, outlinewidth: 0 };
    const coloraxis = { colorscale: LIFT_COLOURS, cmin, cmax, colorbar };
    scatter(rows, coloraxis);
    graph(rows.slice(0, MOST_BARS), coloraxis);
  },

  itemsets(rows) {
    const counts = columns.count.values;
    const commonest = rows.slice().sort((a, b) => counts[b] - counts[a]).slice(0, MOST_BARS);
    bars("commonest", Array.from(commonest, (row) => [textOf(columns.items, row), counts[row]]), "Transactions");
    const sizes = tally(rows.map((row) => itemsOf(columns.items, row).length));
    histogram("sizes", sizes, axis("Items", { dtick: Math.ceil(sizes.length / 20) }), "Itemsets", 0.8);
  },

  recommendations(rows) {
    const offered = tally(valuesOf("item", rows)).sort((a, b) => b[1] - a[1]).slice(0, MOST_BARS);
    bars("offered", offered.map(([item, count]) => [data.names[item], count]), "Baskets");
    const bins = tally(valuesOf("confidence", rows).map((value) => (Math.min(Math.floor(20 * value), 19) + 0.5) / 20));
    histogram("confidences", bins, axis("Confidence", { tickformat: ".3~p", range: [0, 1] }), "Recommendations", 0.045);
  },

  forecast(rows) {
    const [support, confidence, rules] = ["min_support", "min_confidence", "rules"].map((name) => columns[name].values);
    const points = Array.from(rows).filter((row) => rules[row] > 0).sort((a, b) => support[b] - support[a]);
    const traces = [...new Set(valuesOf("min_confidence", points))].sort((a, b) => a - b).map((level) => {
      const line = points.filter((row) => confidence[row] === level);
      const reach = (bound) => line.map((row) => Math.abs(columns[bound].values[row] - rules[row]) || 0);
      return {
        name: FORMATS.threshold(level),
        x: valuesOf("min_support", line),
        y: valuesOf("rules", line),
        mode: "lines+markers",
        line: { width: 1.5 },
        marker: { size: 9, symbol: line.map((row) => (textOf(columns.method, row) === "counted" ? "circle" : "circle-open")) },
        error_y: { array: reach("high"), arrayminus: reach("low"), thickness: 1.2, width: 3 },
        hoverinfo: "text",
        hovertext: line.map((row) => ["min_support", "min_confidence", "rules", "method"].map((name) => `${columns[name].label}: ${textOf(columns[name], row)}`).join("<br>")),
      };
    });
    draw("forecast", traces, {
      height: 440,
      showlegend: true,
      legend: { title: { text: "Confidence" } },
      xaxis: axis("Minimum support", { ...logScale(valuesOf("min_support", points), 5), tickformat: ".3~p" }),
      yaxis: axis("Rules", logScale(valuesOf("rules", points), 3)),
    });
  },

  evaluation(rows) {
    for (const { name, values, interval } of data.columns.filter((column) => column.interval)) {
      const modes = Array.from(rows, (row) => [textOf(columns.redundancy, row), values[row]]);
      const array = Array.from(rows, (row) => columns[interval[1]].values[row] - values[row] || 0);
      bars(name, modes, "Mean, with its 95% interval", { error_x: { array, color: "#1d2733", thickness: 1.2 }, marker: { color: "#6fa3d0" } }, 230);
    }
  },
};
