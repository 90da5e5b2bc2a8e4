"""Benchmarks that the manual's figures come from. Run each as `python -m benchmarks.NAME`."""
