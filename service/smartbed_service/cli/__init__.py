"""The `smartbed` command: the only place where the stages are joined."""
