import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["test-results"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  // Playwright reads a fixture's needs from its first parameter, even when there are none.
  { rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] } },
];
