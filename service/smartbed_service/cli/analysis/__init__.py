"""What `smartbed analyze` makes of a recording."""
