"""Comparing messages by what they mean: ranking saved replies, and a team's own questions."""

import os

# Otherwise ONNX Runtime reports its use to its maker. It reads this when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
