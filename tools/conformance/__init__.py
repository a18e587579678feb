"""The count of ONNX's node tests behind `./dev conformance`."""
