import { upheld } from "upheld/vitest";

export default {
  plugins: process.env.WITH_PLUGIN ? [upheld({ strict: true })] : [],
  test: { include: ["*.suite.ts"], maxWorkers: 1 },
};
