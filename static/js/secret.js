// Copies a password, a token or recovery codes, which cannot be selected by keyboard.
const button = document.querySelector("[data-copy]");
const secret = document.querySelector(".secret");

button.addEventListener("click", async () => {
  getSelection().selectAllChildren(secret);
  await navigator.clipboard.writeText(secret.innerText);
  button.textContent = "Copied";
});
