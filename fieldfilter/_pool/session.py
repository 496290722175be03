"""An ONNX model that can be shared by threads, inherited by a fork, and pickled."""

import ctypes
import os
from typing import Any

import numpy as np

# Unless told not to, importing onnxruntime starts a thread that uploads usage data, and for which
# every forked child then waits at its exit, for ever.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

from fieldfilter._errors import FieldFilterError

# A tensor that is kept in another file has the key "location". Protobuf writes a string after its
# length, whose last byte is 8 here, or 0 if the length is padded.
_EXTERNAL_DATA = b"\x08location", b"\x00location"


class Session:
    def __init__(self, model: bytes, threads: int = 1, keeps_memory: bool = True) -> None:
        self.model = model
        self.keeps_memory = keeps_memory
        self.threads = threads
        self._running: tuple[int, onnxruntime.InferenceSession] | None = None

    def __call__(self, values: np.ndarray) -> list[np.ndarray]:
        session = self.start()
        return list(session.run(None, {session.get_inputs()[0].name: values}))

    def start(self) -> onnxruntime.InferenceSession:
        """This process's session. Two threads may both make one; either will do."""
        running = self._running
        if running is None or running[0] != os.getpid():
            self._abandon_inherited()
            if any(key in self.model for key in _EXTERNAL_DATA):
                raise FieldFilterError("it names external data, which its checksum does not cover")
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = self.threads
            options.inter_op_num_threads = 1
            options.log_severity_level = 4  # its errors arrive as exceptions
            options.enable_cpu_mem_arena = self.keeps_memory
            options.enable_mem_pattern = False  # it would keep a plan for every page size
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            session = onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
            running = self._running = os.getpid(), session
        return running[1]

    def _abandon_inherited(self) -> None:
        """Never free a parent's session: that would wait for threads that the fork left behind."""
        running = self._running
        if running is not None and running[0] != os.getpid():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(running[1]))

    def __del__(self) -> None:
        self._abandon_inherited()

    def __reduce__(self) -> tuple[Any, ...]:
        return Session, (self.model, self.threads, self.keeps_memory)
