"""Case files: their schema, formulas and seeded tensors."""
