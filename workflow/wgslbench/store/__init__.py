"""Everything under `artifacts/`: cache keys, paths and file formats."""
