"""The AI SDK's UI message stream, for majors 6 and 7."""
