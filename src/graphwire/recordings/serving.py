"""Makes the usual server play a recording."""

from functools import partial

from langgraph.graph import START, MessagesState, StateGraph

from graphwire.http import App
from graphwire.recordings.playback import Playback, Script

STAND_IN = f"{__name__}:stand_in"
stand_in = StateGraph(MessagesState).add_node("recording", lambda state: None).add_edge(START, "recording")
"""It never runs. It tells the server that a turn's input is a message."""


def play_on(app: App, script: Script) -> None:
    """Every run of the app now comes from the script, whichever route starts it."""
    app.api.runs.runner.execute = partial(Playback, script)
