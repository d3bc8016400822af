"""ONNX Runtime on the CPU, with its telemetry off. All of lle takes it from here."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # its builds report to their maker, unless this is set before it starts

import onnxruntime

onnxruntime.disable_telemetry_events()  # for Windows' own tracing, and if the user's program has started it

SILENT = 4
UNOPTIMISED = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


def open_session(model: Path, **settings: Any) -> onnxruntime.InferenceSession:
    """`settings` are the fields of its `SessionOptions`."""
    options = onnxruntime.SessionOptions()
    for name, value in (settings | {"log_severity_level": SILENT}).items():
        setattr(options, name, value)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads would take turns with ours
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
