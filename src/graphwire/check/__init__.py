"""Finds the streaming faults that raise no error: in a graph (`rules`), and in its proxies (`remote`)."""
