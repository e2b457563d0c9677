// Draws the descriptions of charts.py with plotly.js.
"use strict";

const TEXT_COLOUR = "#1d2733", LINE_COLOUR = "#e1e6ec", LABEL_SIZE = 12, MAX_LABELS = 150;

// plotly reads some tags in text, so users' text is escaped. Long lines are broken.
function plain(text, width = 1e4) {
  return String(text).split("\n")
    .flatMap(line => line.match(new RegExp(`.{1,${width}}(?=\\s|$)|.{1,${width}}`, "gu")) ?? [""])
    .map(line => line.trim().replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;"))
    .join("<br>");
}

function traceOf(series) {
  const {kind, x, y, colour} = series;
  if (kind === "links") {
    const apart = pairs => pairs.flatMap(pair => [...pair, null]);
    return {x: apart(x), y: apart(y), mode: "lines", hoverinfo: "skip", opacity: 0.35,
            line: {color: colour, width: series.size ?? 0.6}};
  }
  const trace = {
    x, y, name: plain(series.name ?? ""),
    hovertext: (series.hover ?? series.labels)?.map(text => plain(text, 40)),
    hoverinfo: series.hover ? "text" : "x+y+text" + (series.name ? "+name" : ""),
  };
  if (series.low) {
    trace.error_y = {
      array: series.high.map((high, at) => high === null ? 0 : high - y[at]),
      arrayminus: series.low.map((low, at) => low === null ? 0 : y[at] - low),
      color: kind === "bars" || Array.isArray(colour) ? TEXT_COLOUR : colour, thickness: 1, width: 0,
    };
  }
  if (kind === "bars") return {...trace, type: "bar", marker: {color: colour}};
  if (kind === "line") {
    return {...trace, mode: x.length > 1 ? "lines" : "markers", marker: {color: colour},
            line: {color: colour, width: series.size ?? 2, dash: series.is_dashed ? "dash" : "solid"}};
  }
  const symbol = series.marker === "cross" ? "x" : series.marker;
  return {...trace, mode: "markers",
          marker: {color: colour, size: series.size ?? 7, symbol, opacity: 0.9, line: {width: 0}}};
}

function axisOf(axis, values, pixels, isFixed) {
  const layout = {
    title: {text: plain(axis.title, Math.max(12, Math.floor(pixels / 9))), standoff: 6}, visible: !axis.is_hidden, fixedrange: isFixed,
    automargin: true, gridcolor: LINE_COLOUR, zeroline: false, exponentformat: "B", ticklabelstandoff: 3,
  };
  if (axis.is_log) Object.assign(layout, {type: "log", dtick: 1});
  if (axis.is_percent) Object.assign(layout, {tickformat: ".3~%", hoverformat: ".1%"});
  if (axis.limits) layout.range = axis.is_log ? axis.limits.map(Math.log10) : [...axis.limits];
  if (axis.ticks) {
    layout.tickvals = axis.ticks.map(([place]) => place);
    layout.ticktext = axis.ticks.map(([, text]) => plain(text, 24));
  } else if (!axis.is_percent && !axis.is_log && values.every(value => Number.isInteger(value) && Math.abs(value) < 6)
             && !axis.limits) {
    layout.dtick = 1;  // there are no half ratings, or half rounds
  }
  return layout;
}

async function drawChart(plot, chart, searchBox) {
  const isSmall = Boolean(plot.closest("article, dialog")), isMap = Boolean(chart.search);
  const isTouch = matchMedia("(pointer: coarse)").matches;
  const values = name => chart.series.flatMap(series => series[name]);
  const points = chart.series.filter(series => series.kind !== "links" && (series.labels || isMap))
    .flatMap(series => series.x.map((x, at) => ({
      x, y: series.y[at], label: series.labels?.[at] ?? "", hover: series.hover?.[at] ?? "",
      size: series.size?.[at] ?? series.size ?? 7,
    })));
  const overlay = {x: [], y: [], hoverinfo: "skip"};
  const traces = [
    ...chart.series.map(traceOf),
    {...overlay, mode: "markers", marker: {symbol: "circle-open", color: TEXT_COLOUR, line: {width: 2}}},
    {...overlay, mode: "text", textfont: {size: LABEL_SIZE, shadow: "auto"}},
  ];
  await Plotly.newPlot(plot, traces, {
    xaxis: {...axisOf(chart.x, values("x"), plot.clientWidth, isSmall), showgrid: false, showline: true, linecolor: "#566270"},
    yaxis: axisOf(chart.y, values("y"), plot.clientHeight, isSmall),
    font: {family: "system-ui, sans-serif", size: isSmall ? 11 : 13, color: TEXT_COLOUR},
    margin: {l: 8, r: 12, t: isSmall ? 8 : 30, b: 8},
    barmode: chart.is_stacked ? "stack" : "group", bargap: 0.12, showlegend: false,
    hovermode: "closest", hoverlabel: {bgcolor: "#fff", align: "left", namelength: -1, font: {color: TEXT_COLOUR}},
    // On a phone, a finger scrolls the page until the reader picks a tool.
    dragmode: isTouch || isSmall ? false : isMap ? "pan" : "zoom",
  }, {
    responsive: true, displaylogo: false, scrollZoom: isMap, showTips: false,
    displayModeBar: isSmall ? false : isMap || isTouch || "hover",
    modeBarButtons: [["zoomIn2d", "zoomOut2d", "pan2d", "zoom2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: {format: "svg", filename: "chart"},
  });
  if (!points.length) return;

  let found = [];
  const relabel = () => labelPoints(plot, [...found, ...points], traces.length - 1);
  plot.on("plotly_relayout", relabel);
  await relabel();
  if (!searchBox) return;
  const home = ["xaxis", "yaxis"].map(name => [...plot.layout[name].range]);
  const input = searchBox.querySelector("input");
  input.addEventListener("input", async () => {
    const query = folded(input.value.trim());
    const match = point => 10 * matchOf(folded(point.label), query) || matchOf(folded(point.hover), query);
    found = query ? points.filter(match).sort((a, b) => match(b) - match(a)) : [];
    searchBox.querySelector("output").textContent = !query ? "" : !found.length ? "Nothing matches."
      : (found[0].hover || found[0].label).replaceAll("\n", " · ")
        + (found.length > 1 ? ` (and ${found.length - 1} more)` : "");
    const rings = {x: [found.map(point => point.x)], y: [found.map(point => point.y)],
                   "marker.size": [found.map(point => point.size + 8)]};
    await Plotly.update(plot, rings, {"xaxis.range": [...home[0]], "yaxis.range": [...home[1]]}, [traces.length - 2]);
  });
}

// Label the points in view, in order, wherever no earlier label is in the way.
function labelPoints(plot, points, trace) {
  const {xaxis, yaxis} = plot._fullLayout, taken = [];
  for (const point of points) {
    const across = xaxis.d2p(point.x), down = yaxis.d2p(point.y);
    if (!point.label || !(across >= 0 && across <= xaxis._length && down >= 0 && down <= yaxis._length)) continue;
    const width = 0.58 * LABEL_SIZE * point.label.length + 4;
    const side = across < width / 2 ? "right" : across > xaxis._length - width / 2 ? "left" : "center";
    const left = across - {right: 0, center: width / 2, left: width}[side];
    const isBelow = down < LABEL_SIZE + 4, top = isBelow ? down : down - LABEL_SIZE;
    if (taken.some(other => Math.abs(other.top - top) < LABEL_SIZE + 3
        && left < other.left + other.width && other.left < left + width)) continue;
    taken.push({...point, left, top, width, place: `${isBelow ? "bottom" : "top"} ${side}`});
    if (taken.length === MAX_LABELS) break;
  }
  const column = pick => [taken.map(pick)];
  return Plotly.restyle(plot, {
    x: column(each => each.x), y: column(each => each.y),
    text: column(each => plain(each.label)), textposition: column(each => each.place),
  }, [trace]);
}
