"""The layers that a caller can add, each with the ONNX nodes that compute it."""
