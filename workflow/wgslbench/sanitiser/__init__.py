"""Instrument a program's steps, so that a run logs stray indices and the accesses that could race."""

from wgslbench.sanitiser.findings import Findings, marker
from wgslbench.sanitiser.log import LOG, RECORD_BYTES, Instrumented, Settings

__all__ = ["LOG", "RECORD_BYTES", "Findings", "Instrumented", "Settings", "marker"]
