// Small things on every page: the menu by keyboard, blocks of code, ages, and folds.
"use strict";

// On a narrow screen the theme's menu is a drawer, whose switches are labels that no keyboard can reach.
function makeMenuUsableByKeyboard(drawer) {
  const button = document.querySelector('.md-header [for="__drawer"]');
  const menu = document.querySelector(".md-sidebar--primary");
  if (!button || !menu) return; // Another theme.
  const switches = [button, ...menu.querySelectorAll("label.md-nav__link")];
  const close = () => drawer.checked && drawer.click();

  // On a wide screen a section is always open, and its label is only a heading.
  function setTabStops() {
    for (const label of switches) label.tabIndex = getComputedStyle(label).pointerEvents === "none" ? -1 : 0;
  }

  setTabStops();
  window.addEventListener("resize", setTabStops);
  button.setAttribute("aria-label", "Menu");
  for (const label of switches) {
    const showState = () => label.setAttribute("aria-expanded", label.control.checked);
    label.setAttribute("role", "button");
    label.control.addEventListener("change", showState);
    showState();
    label.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      event.stopPropagation(); // The theme would press it a second time.
      label.click();
      if (label === button) menu.querySelector("a").focus();
    });
  }
  document.addEventListener("focusin", ({ target }) => menu.contains(target) || close());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !drawer.checked) return;
    close();
    button.focus();
  });
}

// Code wraps, except a terminal's table: that keeps its columns, and scrolls where it must.
function keepColumns(code) {
  const hasColumns = (line) => (line.match(/\S {2,}(?=\S)| [|│] /g) ?? []).length >= 2;
  if (code.textContent.split("\n").filter(hasColumns).length >= 2) code.classList.add("columns");
}

// Of a block that shows commands after "$ " with their output, the theme's button copies the commands alone.
function copyCommandsOnly(code) {
  const commands = [...code.textContent.matchAll(/^\$ ((?:.*\\\n)*.*)/gm)].map((found) => found[1]);
  if (commands.length) code.dataset.copy = commands.join("\n");
}

function showAge(element) {
  const days = Math.floor((Date.now() - new Date(element.dataset.age)) / 86400e3);
  const words = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
  if (days >= 0) element.textContent = `, ${words.format(-days, "day")}`;
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const fold = target?.closest("details");
  if (fold) {
    fold.open = true;
    target.scrollIntoView();
  }
}

// The address lists the open folds by their numbers on the page. Opening one is no step for Back.
function keepFoldsInAddress() {
  const folds = [...document.querySelectorAll(".md-content details")];
  if (!folds.length) return;
  const openNow = () => folds.flatMap((fold, index) => (fold.open ? [index + 1] : [])).join("-");
  const usual = openNow();

  function show({ open = usual }) {
    const numbers = open.split("-").filter(Boolean);
    const unknown = numbers.find((number) => !/^[1-9][0-9]*$/.test(number) || number > folds.length);
    EB.address.complain("open", unknown && `The address opens section “${unknown}”, which this page does not have.`);
    folds.forEach((fold, index) => (fold.open = numbers.includes(`${index + 1}`)));
  }

  for (const fold of folds) {
    // A click comes before the fold changes. Unlike `toggle`, it is never a script's doing.
    fold.querySelector("summary")?.addEventListener("click", () => setTimeout(() => {
      EB.address.replace({ open: openNow() === usual ? null : openNow() });
    }));
  }
  EB.address.claim("open");
  EB.address.watch(show);
}

keepFoldsInAddress();
document.querySelectorAll("#__drawer").forEach(makeMenuUsableByKeyboard);
document.querySelectorAll("pre:not(.command) > code").forEach(keepColumns);
document.querySelectorAll("pre:not(.command) > code").forEach(copyCommandsOnly);
document.querySelectorAll("[data-age]").forEach(showAge);
window.addEventListener("hashchange", revealTarget);
revealTarget();
