"""The reader's own graph, which the pages call `app.py`."""

from langgraph.graph import START, MessagesState, StateGraph

from graphwire.testing import Reply, ScriptedModel

ANSWER = "You have thirty days to return it."


def build(model):
    def chatbot(state):
        return {"messages": [model.invoke(state["messages"])]}

    return StateGraph(MessagesState).add_node(chatbot).add_edge(START, "chatbot").compile()


model = ScriptedModel(ANSWER, model_name="gpt-4o")
graph = build(model)
failing = build(ScriptedModel(Reply("You", error=ConnectionError())))
