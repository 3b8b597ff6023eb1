"use strict";
// The page can be read without this. It adds the filters, the theme switch, and links into what is folded.
const all = (selector) => [...document.querySelectorAll(selector)];
const filter = document.getElementById("filter");
const theme = document.getElementById("theme");
const bar = document.querySelector(".bar");
const stateButtons = all("[data-state]");
const items = all("[data-names]");
const counted = Object.entries({
  skills: all(".matrix [data-names]:not(.hook)"),
  hooks: all(".matrix .hook"),
  "agents and commands without a case": all(".caseless > li"),
});
const shown = document.getElementById("shown");
const clear = document.getElementById("clear");
const caseless = document.getElementById("caseless");
const positions = new Map(); // where the reader left each entry of the history
let entry = null;
let only = "";
let place = "";
let leftForFilter = null;
let unfiltered = null; // where the reader was before filtering, and how far the filter left the page scrolled

const topOf = (element) => element.getBoundingClientRect().top;
const isFiltered = () => Boolean(only || filter.value.trim());

// Filters and folds move things, so a position is an element in view, and its height on the screen.
function position() {
  const reaches = (element) => element.offsetHeight && element.getBoundingClientRect().bottom > bar.offsetHeight;
  const focused = document.activeElement.closest("main *, header *");
  const isInView = focused && reaches(focused) && topOf(focused) < innerHeight;
  const anchor = scrollY && (isInView ? focused : (items.find(reaches) ?? all("section").at(-1)));
  return { anchor, top: anchor && topOf(anchor), focused, place };
}

function restore({ anchor, top }) {
  scrollTo(0, anchor && scrollY + topOf(anchor) - top);
}

// The address is #PLACE?filter=WORDS&only=STATE, so a link shows another reader the same.
function remember(method = "replaceState") {
  const query = String(new URLSearchParams(Object.entries({ filter: filter.value, only }).filter(([, value]) => value)));
  if (method === "pushState") entry = Math.random();
  history[method](entry, "", `#${place}${query && "?"}${query}`);
}

function follow() {
  if (entry) positions.set(entry, position());
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  const [id, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
  [place, filter.value, only, unfiltered] = [id, given.get("filter") ?? "", given.get("only") ?? "", null];
  applyFilters();
  const left = positions.get(entry);
  if (!left) return reveal();
  restore(left);
  left.focused?.focus({ preventScroll: true });
}

function say(text, className = "") {
  Object.assign(shown, { textContent: text, className });
  measure();
}

function applyFilters() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) {
    const names = item.dataset.names.toLowerCase();
    const hasState = !only || !item.dataset.states || item.dataset.states.split(" ").includes(only);
    item.hidden = !hasState || !words.every((word) => names.includes(word));
  }
  if (caseless) caseless.hidden = !caseless.querySelector("li:not([hidden])");
  const isEmptied = (box) => !!box.querySelector("[data-names]") && !box.querySelector("[data-names]:not([hidden])");
  for (const box of all("section, .wide")) box.classList.toggle("emptied", isEmptied(box));
  for (const button of stateButtons) button.setAttribute("aria-pressed", button.dataset.state === only);
  clear.hidden = !isFiltered();
  const counts = counted
    .filter(([, group]) => group.length)
    .map(([noun, group]) => `${group.filter((item) => !item.hidden).length} of ${group.length} ${noun}`);
  say(isFiltered() ? `Showing ${counts.join(", and ")}.` : "");
}

// A filter shows the top of the section that was being read. Clearing it leads back, unless the reader has moved on.
function refilter() {
  const before = unfiltered?.scrolled === scrollY ? unfiltered : position();
  const section = all("section").findLast((each) => topOf(each) < bar.offsetHeight);
  applyFilters();
  if (isFiltered()) section?.scrollIntoView();
  else restore(before);
  unfiltered = isFiltered() ? { ...before, scrolled: scrollY } : null;
  place = isFiltered() ? "" : before.place;
  remember();
}

function clearFilters() {
  if (clear.hidden && !filter.value) return;
  filter.value = only = "";
  refilter();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function reveal() {
  if (!place) return;
  const find = (id) => document.getElementById(id) ?? all("[id]").find((each) => decoded(each.id) === decoded(id));
  // A large page builds a case's calls only when it is opened.
  find(place.split("/trial-")[0])?.dispatchEvent(new Event("build"));
  const target = find(place);
  if (!target) {
    const [, kind = "place", name] = decoded(place).match(/^(?:(skill|case)\/)?(.*)/s);
    say(`This report has no ${kind} “${name}”. It may have been renamed, removed or left out.`, "callout unproven");
    return bar.scrollIntoView({ block: "nearest" });
  }
  if (target.closest("[hidden]")) filter.value = only = "";
  applyFilters();
  remember();
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  (target.matches("[tabindex]") ? target : target.querySelector("summary"))?.focus({ preventScroll: true });
}

function measure() {
  for (const [name, element] of Object.entries({ "--bar": bar, "--head": document.querySelector(".matrix thead") }))
    document.documentElement.style.setProperty(name, `${element.offsetHeight}px`);
}

function setTheme(name) {
  document.documentElement.dataset.theme = name;
  theme.setAttribute("aria-pressed", name === "dark");
}

// A viewer that sandboxes the page refuses storage, and the switch must still work.
function storedTheme(name) {
  try {
    if (name) localStorage.setItem("skill-harness-theme", name);
    return localStorage.getItem("skill-harness-theme");
  } catch {
    return name;
  }
}

for (const deferred of all("details noscript")) {
  const build = () => deferred.isConnected && (deferred.outerHTML = deferred.textContent);
  for (const event of ["toggle", "build"]) deferred.closest("details").addEventListener(event, build);
}
filter.addEventListener("input", refilter);
clear.addEventListener("click", () => {
  clearFilters();
  document.querySelector("nav a").focus({ preventScroll: true }); // the button is gone, and a field would raise a keyboard
});
for (const button of stateButtons) {
  button.addEventListener("click", () => {
    only = only === button.dataset.state ? "" : button.dataset.state;
    refilter();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    clearFilters();
    if (event.target === filter) leftForFilter?.focus({ preventScroll: true });
  } else if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    leftForFilter = document.activeElement;
    filter.focus({ preventScroll: true });
    filter.select();
  }
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const fold = event.target.closest(".case > summary")?.parentElement;
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    positions.set(entry, position());
    [place, unfiltered] = [link.hash.slice(1), null];
    remember("pushState");
    reveal();
  } else if (fold) {
    [place, unfiltered] = [fold.open ? "" : fold.id, null];
    remember();
  }
});
window.addEventListener("popstate", follow);
// Within the page, `follow` restores positions. Across a reload, only the browser can.
window.addEventListener("pageshow", () => (history.scrollRestoration = "manual"));
window.addEventListener("pagehide", () => (history.scrollRestoration = "auto"));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const restoreTheme = () => setTheme(storedTheme() ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.addEventListener("change", restoreTheme);
theme.addEventListener("click", () =>
  setTheme(storedTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark")));
restoreTheme();

for (const control of all(".controls")) control.hidden = false;
new ResizeObserver(measure).observe(bar);
follow();
