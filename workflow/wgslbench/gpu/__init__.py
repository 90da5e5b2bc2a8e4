"""Everything that touches a device. Checking, sampling and clocks are written once, above a thin backend."""
