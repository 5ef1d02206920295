"""A run outlives its connection: claim the thread, append to the log, follow, cancel, recover."""
