"""Drives hmcd, the lattice-QCD Hybrid Monte Carlo service. The manual is docs/python.md."""

from ._client import Client, Job, Subscription, connect
from ._errors import (
    BusyError,
    CancelledError,
    DisconnectedError,
    Error,
    ForbiddenError,
    LaunchError,
    NumericalError,
    ParameterError,
    RequestError,
    ResourceError,
    StateError,
    StoppingError,
)
from ._launch import launch

__version__ = "0.1.0"  # A test checks that this is the version of the CMake project.

__all__ = [
    "BusyError",
    "CancelledError",
    "Client",
    "DisconnectedError",
    "Error",
    "ForbiddenError",
    "Job",
    "LaunchError",
    "NumericalError",
    "ParameterError",
    "RequestError",
    "ResourceError",
    "StateError",
    "StoppingError",
    "Subscription",
    "connect",
    "launch",
]
