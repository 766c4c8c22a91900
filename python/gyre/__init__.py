"""Compiles kernels, regular expressions and Datalog at run time, for a GPU through its driver alone, or the CPU."""

import importlib
from typing import Any

from gyre import _native, std
from gyre._jitted import Jitted, jit
from gyre._plain import Queue, atomic_add, atomic_cas, atomic_exchange, atomic_max, atomic_min, parallel, push
from gyre.buffer import Buffer
from gyre.device import Device, default_device, gpu_count
from gyre.errors import (
    ArgumentError,
    Cancelled,
    CompileError,
    DeviceError,
    Error,
    Fault,
    FileError,
    FileWarning,
    OutOfMemory,
    RunError,
    Timeout,
)
from gyre.graph import Graph, as_graph, read_graph
from gyre.program import Entry, Module, compile, load
from gyre.rules import Datalog, Fixpoint, Relation, datalog
from gyre.run import Probe, Run
from gyre.scanner import Scanner, read_patterns
from gyre.sequence import LoopOutcome, Sequence

__version__ = _native.version()
__all__ = [
    "ArgumentError",
    "Buffer",
    "Cancelled",
    "CompileError",
    "Datalog",
    "Device",
    "DeviceError",
    "Entry",
    "Error",
    "Fault",
    "FileError",
    "FileWarning",
    "Fixpoint",
    "Graph",
    "Jitted",
    "LoopOutcome",
    "Module",
    "OutOfMemory",
    "Probe",
    "Queue",
    "Relation",
    "Run",
    "RunError",
    "Scanner",
    "Sequence",
    "Timeout",
    "as_graph",
    "atomic_add",
    "atomic_cas",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "compile",
    "datalog",
    "default_device",
    "gpu_count",
    "jit",
    "load",
    "parallel",
    "push",
    "read_graph",
    "read_patterns",
    "std",
]


def __getattr__(name: str) -> Any:
    """`gyre.torch` imports PyTorch, so it waits until it is asked for."""
    if name != "torch":
        raise AttributeError(f"module 'gyre' has no attribute {name!r}")
    return importlib.import_module("gyre.torch")
