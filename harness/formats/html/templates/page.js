"use strict";
// The page can be read without this. It adds the filters, the theme switch, and links into what is folded.
const all = (selector) => [...document.querySelectorAll(selector)];
const filter = document.getElementById("filter");
const theme = document.getElementById("theme");
const verdictButtons = all("[data-verdict]");
const items = all("[data-names]");
const rows = all(".matrix [data-names]");
let verdict = null;

function applyFilters() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) {
    const names = item.dataset.names.toLowerCase();
    const hasVerdict = !verdict || !item.dataset.verdicts || item.dataset.verdicts.split(" ").includes(verdict);
    item.hidden = !hasVerdict || !words.every((word) => names.includes(word));
  }
  for (const button of verdictButtons) button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
  const count = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent =
    verdict || words.length ? `Showing ${count} of ${rows.length} skills. Escape shows all.` : "";
}

function clearFilters() {
  filter.value = "";
  verdict = null;
  applyFilters();
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) clearFilters();
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  (target.matches("section") ? target : target.querySelector("summary"))?.focus({ preventScroll: true });
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  theme.setAttribute("aria-pressed", isDark);
}

for (const deferred of all(".case noscript")) {
  const build = () => (deferred.outerHTML = deferred.textContent);
  deferred.closest(".case").addEventListener("toggle", build, { once: true });
}
filter.addEventListener("input", applyFilters);
for (const button of verdictButtons) {
  button.addEventListener("click", () => {
    verdict = verdict === button.dataset.verdict ? null : button.dataset.verdict;
    applyFilters();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") clearFilters();
  if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    filter.focus();
  }
});
// A second click on the same link changes no hash.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) setTimeout(reveal, 0, location.hash);
});
window.addEventListener("hashchange", () => reveal(location.hash));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
theme.addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
setTheme(prefersDark.matches);

const bar = document.querySelector(".bar");
bar.querySelector(".controls").hidden = false;
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
reveal(location.hash);
