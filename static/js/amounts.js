// Gives an element with data-amount="40" the CSS variable --amount, since the security policy bans style attributes.
// It is not a module, so that it runs before anything is painted.
new MutationObserver((changes) => {
  for (const added of changes.flatMap((change) => [...change.addedNodes])) {
    if (!(added instanceof Element)) continue;
    for (const element of [added, ...added.querySelectorAll("[data-amount]")]) {
      if (element.dataset.amount) element.style.setProperty("--amount", Number(element.dataset.amount));
    }
  }
}).observe(document, { childList: true, subtree: true });
