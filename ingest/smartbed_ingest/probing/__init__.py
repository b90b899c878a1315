"""Finding a mat, and how to read it: for `smartbed probe`, and for the Mats page."""
