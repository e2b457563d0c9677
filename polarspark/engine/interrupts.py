"""Ctrl-C on the embedded engine: it stops the work at hand, and leaves the session usable."""

import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import FrameType
from typing import Any

_RETRY_SECONDS = 0.01


def take_back_signals(stack: ExitStack) -> None:
    """Sail takes Ctrl-C as its cue to shut down, but in a notebook that only stops a cell."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        own = signal.getsignal(number)
        if callable(own):
            stack.callback(signal.signal, number, own)
            signal.signal(number, partial(_when_it_is_safe, own))
        elif own is not None:
            signal.signal(number, own)


def _when_it_is_safe(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
    """An exception in the middle of gRPC's bookkeeping leaves its channel locked for good."""
    if frame and _is_grpc_busy(frame):
        threading.Timer(_RETRY_SECONDS, signal.raise_signal, [number]).start()
    else:
        handler(number, frame)


def _is_grpc_busy(frame: FrameType) -> bool:
    callers = [each for each, _ in traceback.walk_stack(frame)]
    in_grpc = [each for each in callers if each.f_globals.get("__name__", "").startswith("grpc.")]
    is_waiting = in_grpc and in_grpc[0].f_code.co_name == "_wait_once"  # for the engine's answer
    return bool(in_grpc) and not is_waiting
