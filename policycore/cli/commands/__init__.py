"""One module a command. Each has `configure(parser)`, and `run(arguments)` for the exit status."""
