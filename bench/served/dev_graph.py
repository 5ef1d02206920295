"""What `langgraph dev` is pointed at. It brings its own in-memory checkpointer, and refuses any other."""

from starlette.applications import Starlette

from bench.served.apps import load_graph, many_threads

graph = load_graph()
app = Starlette(lifespan=many_threads)
