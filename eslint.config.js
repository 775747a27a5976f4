import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "dist"] },
  js.configs.recommended,
  { files: ["crates/server/page/**", "web/package/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["tests/**", "benches/**", "examples/**", "web/package/node*"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
