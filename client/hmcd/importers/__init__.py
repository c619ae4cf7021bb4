"""Turns other codes' input files into ensemble files, for `hmcctl import`."""
