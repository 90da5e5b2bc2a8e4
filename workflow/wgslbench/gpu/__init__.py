"""The only package that imports wgpu."""
