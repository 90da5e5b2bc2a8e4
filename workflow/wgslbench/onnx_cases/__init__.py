"""Cases from ONNX: an op's own node cases, and a model's problems. This imports onnx, which is slow."""
