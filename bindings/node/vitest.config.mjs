export default {
  // Some tests start Vitest themselves.
  test: { include: ["tests/*.test.*"], testTimeout: 120_000, hookTimeout: 120_000 },
};
