// The map of word vectors, with neighbours and analogies.

function showMap({ words, total, size, vectors: encoded, layouts }) {
  const vectors = new Float32Array(Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0)).buffer);
  const vector = (row) => vectors.subarray(row * size, (row + 1) * size);
  const rowOf = finder(words);
  const canvas = byId("canvas");
  const pen = canvas.getContext("2d");
  const inputs = [...byId("analogy").querySelectorAll("input")];
  const view = { x: 0.5, y: 0.5, zoom: 1 };
  let points;
  let marks = { rows: [], lines: [], arrows: false };

  function nearest(query, without, count) {
    const length = Math.hypot(...query) || 1;
    const cosine = (row) => vector(row).reduce((sum, value, at) => sum + value * query[at], 0) / length;
    const others = words.map((_, row) => row).filter((row) => !without.includes(row));
    return others.map((row) => [row, cosine(row)]).sort((a, b) => b[1] - a[1]).slice(0, count);
  }

  const scales = () => [canvas.clientWidth * 0.88 * view.zoom, canvas.clientHeight * 0.9 * view.zoom];

  function place(row) {
    const [across, down] = scales();
    const [x, y] = points[row];
    return [canvas.clientWidth / 2 + (x - view.x) * across, canvas.clientHeight / 2 + (y - view.y) * down];
  }

  function drawLine([from, to]) {
    const [[x, y], [endX, endY]] = [place(from), place(to)];
    const angle = Math.atan2(endY - y, endX - x);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(endX, endY);
    for (const turn of marks.arrows ? [-0.4, 0.4] : []) {
      pen.moveTo(endX - 14 * Math.cos(angle + turn), endY - 14 * Math.sin(angle + turn));
      pen.lineTo(endX, endY);
    }
    pen.stroke();
  }

  function draw() {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const [faint, blue, red, card] = ["faint", "blue", "red", "card"].map(colour);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const isSeen = ([x, y]) => x > 0 && x < width && y > 0 && y < height;
    const seen = words.map((_, row) => row).filter((row) => isSeen(place(row)));
    Object.assign(pen, { fillStyle: blue, globalAlpha: 0.35 });
    for (const row of seen) pen.fillRect(place(row)[0] - 1.5, place(row)[1] - 1.5, 3, 3);
    Object.assign(pen, { strokeStyle: red, globalAlpha: marks.arrows ? 1 : 0.3, lineWidth: marks.arrows ? 2 : 1 });
    marks.lines.forEach(drawLine);

    // The marked words are labelled first, then the commonest, each where no label is yet.
    const boxes = [];
    const isFree = (x, y, length) =>
      !boxes.some(([left, top, other]) => Math.abs(top - y) < 15 && x < left + other + 6 && left < x + length + 6);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: card, lineWidth: 3, lineJoin: "round" });
    for (const row of new Set([...marks.rows, ...seen.slice(0, 4000)])) {
      const isMarked = marks.rows.includes(row);
      pen.font = `${isMarked ? "bold 14px" : "12px"} system-ui, sans-serif`;
      pen.fillStyle = isMarked ? red : faint;
      const [[x, y], label] = [place(row), [...words[row]].slice(0, 40).join("")];
      const length = pen.measureText(label).width;
      const shift = (isMarked ? [0, -15, 15, -30, 30] : [0]).find((down) => isFree(x, y + down, length));
      if (isMarked) pen.fillRect(x - 2.5, y - 2.5, 5, 5);
      if (shift === undefined) continue;
      boxes.push([x, y + shift, length]);
      pen.strokeText(label, x + 5, y + shift + 4);
      pen.fillText(label, x + 5, y + shift + 4);
    }
  }

  function frame(rows) {
    const [xs, ys] = [0, 1].map((axis) => rows.map((row) => points[row][axis]));
    const span = Math.max(Math.max(...xs) - Math.min(...xs), Math.max(...ys) - Math.min(...ys));
    const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
    const close = { x: middle(xs), y: middle(ys), zoom: Math.max(1, Math.min(5, 0.8 / span)) };
    Object.assign(view, rows.length ? close : { x: 0.5, y: 0.5, zoom: 1 });
    draw();
  }

  function mark(rows, lines = [], arrows = false) {
    marks = { rows, lines, arrows };
    frame(rows);
  }

  const list = (id, found) =>
    showRanking(byId(id), found.map(([row, cosine]) => [words[row], cosine, cosine.toFixed(3)]), choose);

  function choose(word) {
    byId("search").value = word;
    search();
  }

  function search() {
    const row = rowOf(byId("search").value);
    if (row === undefined) {
      showUnknown(byId("neighbours"), byId("search").value, words, choose);
      return mark([]);
    }
    const found = nearest(vector(row), [row], 10);
    list("neighbours", found);
    mark([row, ...found.map(([other]) => other)], found.map(([other]) => [row, other]));
  }

  function solve() {
    const rows = inputs.map((input) => rowOf(input.value));
    if (rows.includes(undefined)) {
      const input = inputs[rows.indexOf(undefined)];
      const fill = (word) => {
        input.value = word;
        solve();
      };
      return showUnknown(byId("answers"), input.value, words, fill);
    }
    const [a, b, c] = rows.map(vector);
    const found = nearest(b.map((value, at) => value - a[at] + c[at]), rows, 3);
    list("answers", found);
    if (found.length) mark([...rows, found[0][0]], [[rows[0], rows[1]], [rows[2], found[0][0]]], true);
  }

  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const before = scales();
    view.zoom = Math.min(500, Math.max(0.5, view.zoom * factor));
    view.x += (x - canvas.clientWidth / 2) * (1 / before[0] - 1 / scales()[0]);
    view.y += (y - canvas.clientHeight / 2) * (1 / before[1] - 1 / scales()[1]);
    draw();
  }

  let dragged = 0;
  let last;
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX, event.offsetY);
  };
  canvas.onpointerdown = (event) => {
    [dragged, last] = [0, event];
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    [dragged, last] = [dragged + Math.hypot(across, down), event];
    view.x -= across / scales()[0];
    view.y -= down / scales()[1];
    draw();
  };
  canvas.onclick = (event) => {
    const distances = words.map((_, row) => Math.hypot(place(row)[0] - event.offsetX, place(row)[1] - event.offsetY));
    const least = Math.min(...distances);
    if (dragged < 4 && least < 30) choose(words[distances.indexOf(least)]);
  };

  function layOut(name) {
    points = layouts[name];
    for (const button of byId("layouts").children) button.ariaPressed = button.textContent === name;
    frame(marks.rows);
  }

  const button = (label, title, onclick) => element("button", { title, onclick }, label);
  byId("layouts").append(...Object.keys(layouts).map((name) => button(name, "Layout", () => layOut(name))));
  byId("zooms").append(
    button("+", "Zoom in", () => zoom(1.6)),
    button("−", "Zoom out", () => zoom(1 / 1.6)),
    button("All", "Show every word", () => frame([])),
  );
  byId("map-note").append(
    `neighbours among the ${words.length.toLocaleString("en")} commonest of ${total.toLocaleString("en")} words; ` +
      "scroll to zoom, drag to move",
  );
  byId("search").oninput = search;
  for (const input of inputs) input.oninput = solve;
  layOut(Object.keys(layouts)[0]);
  new ResizeObserver(draw).observe(canvas);
}
