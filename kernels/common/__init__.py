"""WGSL and planning that several ops share."""
