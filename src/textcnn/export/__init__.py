"""A model for other runtimes: ONNX and MLflow."""
