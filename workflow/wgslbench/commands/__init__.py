"""The subcommands of `wgslbench`."""
