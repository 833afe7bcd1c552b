// A link to a claim may cite others' figures, so their table opens for the claim that the address names.
(() => {
  function openNamedClaim() {
    const others = document.getElementById(location.hash.slice(1))?.querySelector("details.others");
    if (others) others.open = true;
  }
  addEventListener("hashchange", openNamedClaim);
  openNamedClaim();
})();
