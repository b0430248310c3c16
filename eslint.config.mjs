import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["static/lib"] },
  js.configs.recommended,
  { files: ["test/oidcserver/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["static/app.js"],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, Chart: "readonly" } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error", "no-implicit-globals": "error" },
  },
];
