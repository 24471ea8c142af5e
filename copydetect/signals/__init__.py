"""What a file says of itself, and what its claim's other photos say of it. A signal is no verdict."""

from copydetect.signals.signal import Provenance, Signal, SignalKind

__all__ = ["Provenance", "Signal", "SignalKind"]
