// A page shows one edition of one study. When another edition exists, nothing of this one stays on the screen.

const banner = document.getElementById("banner");
const outdated = document.getElementById("outdated");
const tabs = new BroadcastChannel(`study ${banner.dataset.study}`);

export const patient = banner.dataset.patient;
export const edition = Number(banner.dataset.edition);

/** Closes the page unless `found` is its own edition, and says whether it is. */
export function confirmEdition(found) {
  if (found === edition || !outdated.hidden) return outdated.hidden;
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  banner.hidden = document.querySelector(".reading").hidden = true;
  outdated.hidden = false;
  outdated.querySelector("a").focus();
  document.dispatchEvent(new Event("study:outdated"));
  return false;
}

async function look() {
  const response = await fetch(banner.dataset.editionUrl, { redirect: "error" }).catch(() => null);
  if (!response?.ok) return;
  const detail = await response.json();
  if (confirmEdition(detail.edition)) document.dispatchEvent(new CustomEvent("study:current", { detail }));
}

tabs.onmessage = look;
tabs.postMessage("opened");
addEventListener("focus", look);
addEventListener("pageshow", (event) => event.persisted && look());
