"""Other libraries' versions of the ops, checked and timed on the same inputs."""
