"""Runs saved as JSON Lines: writing them, reading them, playing them again and comparing them."""

from graphwire.recordings.diff import Diff, diff
from graphwire.recordings.format import FORMAT, Entry, Header, Raw, Recording, RecordingError
from graphwire.recordings.reading import read_recording
from graphwire.recordings.writing import RecordingWriter, write_recording

__all__ = [
    "FORMAT",
    "Diff",
    "Entry",
    "Header",
    "Raw",
    "Recording",
    "RecordingError",
    "RecordingWriter",
    "diff",
    "read_recording",
    "write_recording",
]
