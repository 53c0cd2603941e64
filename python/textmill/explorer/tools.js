// What every panel uses. Words only ever enter the page as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Looks a typed word up as it is, and then whatever its case. Gives its row, or undefined. */
function finder(words) {
  const fold = (word) => word.trim().normalize("NFC").toLowerCase();
  const exact = new Map(words.map((word, row) => [word, row]));
  const folded = new Map(words.map((word, row) => [fold(word), row]).reverse());
  return (word) => exact.get(word) ?? exact.get(word.trim()) ?? folded.get(fold(word));
}

/** Each entry is a word, the share of the width that its bar takes, and a figure. */
function showRanking(list, entries, choose) {
  const item = ([word, share, figure]) => {
    const bar = element("span", { className: "bar" });
    bar.style.width = `${100 * Math.max(share, 0)}%`;
    const button = element("button", { dir: "auto", onclick: () => choose(word) }, word);
    return element("li", {}, bar, button, element("span", { className: "number" }, figure));
  };
  list.replaceChildren(...entries.map(item));
}

/** For a word that the page does not know: says so, and offers those that start with it. */
function showUnknown(list, typed, words, choose) {
  const start = typed.trim().toLowerCase();
  const close = start ? words.filter((word) => word.toLowerCase().startsWith(start)).slice(0, 6) : [];
  showRanking(list, close.map((word) => [word, 0, ""]), choose);
  if (start) list.prepend(element("li", { className: "hint" }, `“${typed}” is not among this page’s words.`));
}
