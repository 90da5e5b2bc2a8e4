"""Instrument a program's steps, so that a run logs stray indices and the accesses that could race."""

from wgslbench.sanitiser.findings import Findings, marker
from wgslbench.sanitiser.log import LOG, LOG_BYTES, Instrumented

__all__ = ["LOG", "LOG_BYTES", "Findings", "Instrumented", "marker"]
