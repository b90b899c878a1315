"""From coloured frames to poses, on ONNX Runtime. Nothing here imports torch."""
