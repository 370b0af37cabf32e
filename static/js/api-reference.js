import { csrfToken } from "./page.js";

const root = document.documentElement;
const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme === "dark");
followTheme();
document.addEventListener("themechange", followTheme);

const domNode = document.getElementById("api-reference");
// Swagger UI leaves its fields without names, and its long replies out of a keyboard's reach.
new MutationObserver(() => {
  for (const field of domNode.querySelectorAll(":is(input, select, textarea):not([aria-label])")) {
    field.ariaLabel = field.closest("tr")?.querySelector(".parameter__name")?.textContent ?? "Request body";
  }
  for (const reply of domNode.querySelectorAll("pre")) reply.tabIndex = 0;
}).observe(domNode, { childList: true, subtree: true });

// It looks for this name for a list of files, and warns that it has no such component.
const fileField = ({ React }) => ({
  components: { JsonSchema_string_binary: (props) => React.createElement(props.getComponent("JsonSchema_string"), props) },
});

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  plugins: [fileField],
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, "X-CSRFToken": csrfToken } }),
});
