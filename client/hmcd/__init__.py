"""Drives hmcd, the lattice-QCD Hybrid Monte Carlo service. The manual is docs/python.md."""

from ._client import Client, Job, connect
from ._errors import (
    BusyError,
    DisconnectedError,
    Error,
    LaunchError,
    NumericalError,
    ParameterError,
    RequestError,
    ResourceError,
    StateError,
    StoppingError,
)
from ._launch import launch

__version__ = "0.1.0"  # that of the CMake project; a test compares them

__all__ = [
    "BusyError",
    "Client",
    "DisconnectedError",
    "Error",
    "Job",
    "LaunchError",
    "NumericalError",
    "ParameterError",
    "RequestError",
    "ResourceError",
    "StateError",
    "StoppingError",
    "connect",
    "launch",
]
