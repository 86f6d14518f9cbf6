// The package is CommonJS underneath, so that `import` and `require` share one state.
export * from "./vitest.js";
