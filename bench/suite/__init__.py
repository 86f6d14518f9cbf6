"""The benchmarks. Each is a function under `@benchmark` that checks its answers and yields figures."""
