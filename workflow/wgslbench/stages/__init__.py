"""The stages of a case: contract, plans, inputs, reference and measurements. Each is done only if it is not cached."""
