"""Figures that a reader can operate. docs/contributing/explorers.md has the parts of one."""
