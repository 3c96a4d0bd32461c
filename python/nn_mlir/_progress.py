"""Tells the user that a long compilation is still going on."""

import sys
import time

# Seconds: of silence at first, between lines in a log, and of rest that ends a compilation.
_PATIENCE, _LOG_PERIOD, _REST = 3.0, 15.0, 2.0


class _Meter:
    def __init__(self) -> None:
        self._start = self._latest = self._logged = -_REST
        self._is_shown = False

    def tick(self, stage: str) -> None:
        """A first call runs the compiler several times over, which counts as one compilation."""
        now = time.monotonic()
        if now - self._latest > _REST:
            self._start = self._logged = now
        self._latest = now
        if now - self._start < _PATIENCE or sys.stderr is None:
            return
        text = f"nn_mlir: compiling for {now - self._start:.0f} s ({stage})"
        if sys.stderr.isatty():
            self._is_shown = True
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
        elif now - self._logged >= _LOG_PERIOD:
            self._logged = now
            print(text, file=sys.stderr, flush=True)

    def pause(self) -> None:
        """Leaves the terminal's line to others."""
        if self._is_shown:
            self._is_shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


_meter = _Meter()
tick, pause = _meter.tick, _meter.pause
