"""The only code that knows LangGraph's shapes. It drives a run and reports it as typed signals."""
