"""Advice for the developer, logged once per process."""

import functools
import logging


@functools.lru_cache(maxsize=1024)
def hint(message: str, *args: str) -> None:
    logging.getLogger("graphwire").warning(message, *args)
