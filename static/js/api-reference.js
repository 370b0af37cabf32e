import { csrfToken } from "./page.js";

const root = document.documentElement;
const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme === "dark");
followTheme();
document.addEventListener("themechange", followTheme);

const domNode = document.getElementById("api-reference");
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, "X-CSRFToken": csrfToken } }),
});
