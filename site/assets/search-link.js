// The header's way to the Search page, also by the key "/". Without JavaScript there is no search, and so no link.
"use strict";

(() => {
  const link = document.getElementById("search-link").content.firstElementChild.cloneNode(true);
  document.querySelector(".md-header__title").after(link);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input:not([type=radio]), select, textarea")) return;
    event.preventDefault();
    const input = document.querySelector("#finder input");
    if (input) input.focus();
    else link.click();
  });
})();
