"""`MESSAGES_SNAPSHOT`, AG-UI's one way to take something back. It must hold the whole conversation."""

from collections.abc import Sequence

from graphwire.dialects.ask import Json

ACTIVITY_TYPES = ("stage", "citation")
_OUR_ACTIVITIES = {"@ag-ui/client": {"authoritativeActivityTypes": ACTIVITY_TYPES}}


def has_user_message(messages: Sequence[Json], id: str) -> bool:
    return any(_is_user(message) and message.get("id") == id for message in messages)


class Snapshots:
    """Around the turn goes the server's history if it is given, and else the client's own messages."""

    def __init__(self, clients: Sequence[Json], history: Sequence[Json] | None) -> None:
        self._clients, self._history = clients, history
        self.reasoning = {str(each.get("id")) for each in clients if each.get("role") == "reasoning"}
        """The reasoning messages that the client may hold."""

    def frames(self, turn: Sequence[Json]) -> list[Json]:
        if self._history is None:
            frame = _snapshot(self._among_clients(turn))
        else:
            frame = {**_snapshot(self._from_server([*self._history, *turn])), "metadata": _OUR_ACTIVITIES}
        held = self.reasoning
        self.reasoning = {
            str(each.get("id")) for each in frame["messages"] if each.get("role") == "reasoning"
        }
        if self.reasoning or not held:
            return [frame]
        # A snapshot with no reasoning leaves the client's in place. So that first becomes something else.
        blanks = [{"id": id, "role": "assistant"} for id in sorted(held)]
        return [{**frame, "messages": [*frame["messages"], *blanks]}, frame]

    def _among_clients(self, turn: Sequence[Json]) -> list[Json]:
        kept, in_turn = [], False
        for message in self._clients:
            if not in_turn or _is_instruction(message):
                kept.append(message)
            in_turn = in_turn or (_is_user(message) and message.get("id") == turn[0]["id"])
        # With one activity in it, a snapshot would drop the earlier turns', which clients do not send.
        return [message for message in (*kept, *turn[1:]) if message.get("role") != "activity"]

    def _from_server(self, messages: Sequence[Json]) -> list[Json]:
        # The log has only the text of what a user sent.
        rich = (each for each in self._clients if _is_user(each) and isinstance(each.get("content"), list))
        attached = {str(message.get("id")): message for message in rich}
        instructions = filter(_is_instruction, self._clients)
        return [*instructions, *(attached.get(message["id"], message) for message in messages)]


def _snapshot(messages: list[Json]) -> Json:
    return {"type": "MESSAGES_SNAPSHOT", "messages": messages}


def _is_user(message: Json) -> bool:
    return message.get("role") == "user"


def _is_instruction(message: Json) -> bool:
    return message.get("role") in ("system", "developer")
