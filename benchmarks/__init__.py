"""The benchmarks behind docs/benchmarks.md. `python -m benchmarks` runs them and rewrites its tables."""
