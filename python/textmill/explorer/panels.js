// The other panels, and the page's start.

function showTokens(columns) {
  const token = ([text, ids]) => {
    const count = ids.length > 1 ? [element("sub", {}, String(ids.length))] : [];
    return ids.length ? element("span", { title: ids.join(" ") }, text, ...count) : text;
  };
  for (const { name, note, pieces, words } of columns) {
    const parts = pieces?.map(token) ?? words.flatMap((word) => [element("span", {}, word), " "]);
    const heading = element("h3", {}, `${name} `, element("small", {}, note));
    byId("tokenizations").append(element("div", {}, heading, element("p", { dir: "auto" }, ...parts)));
  }
}

function showSuccessors(entries) {
  const words = entries.map(([word]) => word);
  const rowOf = finder(words);
  function choose(word) {
    byId("before").value = word;
    show();
  }
  function show() {
    const found = entries[rowOf(byId("before").value)]?.[1];
    if (!found) return showUnknown(byId("after"), byId("before").value, words, choose);
    const entry = ([word, probability]) => [word, probability / found[0][1], `${(100 * probability).toFixed(1)}%`];
    showRanking(byId("after"), found.map(entry), choose);
  }
  byId("before").oninput = show;
  choose(words.find((word) => /\p{L}/u.test(word)) ?? words[0]);
}

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.append(...children);
  return made;
}

/** Where values go between two pixels, and the round values to mark. */
function axis(values, from, to, isLogarithmic, leastStep = 0) {
  const scale = isLogarithmic ? Math.log10 : (value) => value;
  const [least, most] = [Math.min(...values), Math.max(...values)].map(scale);
  const power = 10 ** Math.floor(Math.log10(most - least || 1));
  const round = [0.2, 0.5, 1, 2].map((times) => times * power).find((step) => (most - least) / step <= 6);
  const step = isLogarithmic ? 1 : Math.max(round, leastStep);
  const [first, last] = [Math.floor(least / step), Math.max(Math.ceil(most / step), Math.floor(least / step) + 1)];
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
  return {
    at: (value) => from + ((to - from) * (scale(value) / step - first)) / (last - first),
    ticks: isLogarithmic ? ticks.map((tick) => 10 ** tick) : ticks,
  };
}

/** Each point is an x, a y, and perhaps a word. */
function chart(points, xName, isLogarithmic) {
  const x = axis(points.map((point) => point[0]), 44, 385, isLogarithmic, 1);
  const y = axis(points.map((point) => point[1]), 225, 14, isLogarithmic);
  const figure = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
  const text = (left, top, anchor, label) => shape("text", { x: left, y: top, "text-anchor": anchor }, label);
  const picture = shape("svg", { viewBox: "0 0 400 260", role: "img" }, text(215, 257, "middle", xName));
  for (const tick of x.ticks) picture.append(text(x.at(tick), 241, "middle", figure(tick)));
  for (const tick of y.ticks) {
    const top = y.at(tick);
    picture.append(shape("line", { x1: 44, x2: 385, y1: top, y2: top }), text(38, top + 4, "end", figure(tick)));
  }
  picture.append(shape("polyline", { points: points.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" ") }));
  let free = 0;
  for (const [a, b, word] of points) {
    if (word !== undefined && (x.at(a) < free || x.at(a) > 330)) continue;
    picture.append(shape("circle", { cx: x.at(a), cy: y.at(b), r: 3 }, shape("title", {}, `${a}: ${b}`)));
    if (word !== undefined) picture.append(shape("text", { x: x.at(a) + 5, y: y.at(b) - 4, class: "word" }, word));
    free = x.at(a) + 42;
  }
  return picture;
}

const panels = {
  map: showMap,
  tokens: showTokens,
  frequencies: (points) => byId("frequencies").append(chart(points, "rank", true)),
  successors: showSuccessors,
  losses: (points) => byId("losses").append(chart(points, "epoch", false)),
};
for (const [name, panel] of Object.entries(data)) {
  byId(name).hidden = false;
  panels[name](panel);
}
