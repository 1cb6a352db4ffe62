import os

# onnxruntime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
