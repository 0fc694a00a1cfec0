// Also for the JavaScript under tests/, so run it from the root of the checkout.
import js from "@eslint/js";
import typescript from "typescript-eslint";

const node = ["AbortController", "AbortSignal", "Buffer", "console", "performance", "process"];

export default typescript.config(
  { ignores: ["**/dist", "**/generated"] },
  js.configs.recommended,
  {
    files: ["**/*.mjs"],
    languageOptions: { globals: Object.fromEntries(node.map((name) => [name, "readonly"])) },
  },
  {
    files: ["**/*.ts"],
    extends: typescript.configs.recommendedTypeChecked,
    languageOptions: { parserOptions: { projectService: true } },
  },
);
