"""A process that runs what can hang or abort, so that the workflow survives it."""
