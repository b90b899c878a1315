"""`smartbed model` and its subcommands."""
