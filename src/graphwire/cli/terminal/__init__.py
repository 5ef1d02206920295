"""Shows events in a terminal. It knows nothing but the events, so a recording looks like a live run."""
