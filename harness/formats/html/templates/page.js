"use strict";
// The page can be read without this. It adds the filters, the theme switch, and links into what is folded.
const all = (selector) => [...document.querySelectorAll(selector)];
const filter = document.getElementById("filter");
const theme = document.getElementById("theme");
const bar = document.querySelector(".bar");
const stateButtons = all("[data-state]");
const items = all("[data-names]");
const counted = [["skills", all(".matrix [data-names]")], ["without a case", all(".caseless > li")]];
let only = "";
let place = "";
let leftForFilter = null;

// The address is #PLACE?filter=WORDS&only=STATE, so a link shows another reader the same.
function remember(method = "replaceState") {
  const query = String(new URLSearchParams(Object.entries({ filter: filter.value, only }).filter(([, value]) => value)));
  history[method](null, "", `#${place}${query && "?"}${query}`);
}

function follow() {
  const [id, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
  [place, filter.value, only] = [id, given.get("filter") ?? "", given.get("only") ?? ""];
  applyFilters();
  reveal();
}

function applyFilters() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) {
    const names = item.dataset.names.toLowerCase();
    const hasState = !only || !item.dataset.states || item.dataset.states.split(" ").includes(only);
    item.hidden = !hasState || !words.every((word) => names.includes(word));
  }
  for (const button of stateButtons) button.setAttribute("aria-pressed", button.dataset.state === only);
  const counts = counted
    .filter(([, group]) => group.length)
    .map(([noun, group]) => `${group.filter((item) => !item.hidden).length} of ${group.length} ${noun}`);
  document.getElementById("shown").textContent =
    only || words.length ? `Showing ${counts.join(", and ")}. Escape shows all.` : "";
}

function clearFilters() {
  const topOf = (element) => element.getBoundingClientRect().top;
  const isInView = (element) => element?.offsetHeight && topOf(element) >= bar.offsetHeight && topOf(element) < innerHeight;
  const reaching = (element) => element.getBoundingClientRect().bottom > bar.offsetHeight;
  const focused = document.activeElement.closest("main *");
  const anchor = scrollY && (isInView(focused) ? focused : items.find((item) => item.offsetHeight && reaching(item)));
  const before = anchor && topOf(anchor);
  filter.value = only = "";
  applyFilters();
  if (anchor) scrollBy(0, topOf(anchor) - before);
  remember();
}

function reveal() {
  // A large page builds a case's calls only when it is opened.
  document.getElementById(place.split("/trial-")[0])?.dispatchEvent(new Event("build"));
  const target = document.getElementById(place);
  if (!target) return;
  if (target.closest("[hidden]")) clearFilters();
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  (target.matches("[tabindex]") ? target : target.querySelector("summary"))?.focus({ preventScroll: true });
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
filter.addEventListener("input", () => {
  applyFilters();
  remember();
});
for (const button of stateButtons) {
  button.addEventListener("click", () => {
    only = only === button.dataset.state ? "" : button.dataset.state;
    applyFilters();
    remember();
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
  }
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const fold = event.target.closest(".case > summary")?.parentElement;
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    place = link.hash.slice(1);
    remember("pushState");
    reveal();
  } else if (fold) {
    place = fold.open ? "" : fold.id;
    remember();
  }
});
window.addEventListener("hashchange", follow);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const restoreTheme = () => setTheme(storedTheme() ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.addEventListener("change", restoreTheme);
theme.addEventListener("click", () =>
  setTheme(storedTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark")));
restoreTheme();

for (const control of all(".controls")) control.hidden = false;
const measureBar = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
new ResizeObserver(measureBar).observe(bar);
measureBar();
follow();
