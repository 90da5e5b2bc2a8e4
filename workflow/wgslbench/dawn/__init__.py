"""Dawn, Chrome's WebGPU, through Node: as a compiler that judges programs, and as the far side of a backend."""
