"""The torch networks. Only training imports them; the service runs their ONNX graphs."""
