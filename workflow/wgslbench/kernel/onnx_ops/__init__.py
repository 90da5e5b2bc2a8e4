"""What `Op.from_onnx` takes from the `onnx` package. That is slow to import, so import this only where it is needed."""
