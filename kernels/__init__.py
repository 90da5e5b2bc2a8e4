"""One folder for each op, and `common` for what they share."""
