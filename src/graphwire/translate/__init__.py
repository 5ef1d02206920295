"""Signals in, events out. Synchronous, with no I/O, and shared by both drivers."""
