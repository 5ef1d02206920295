"""What runs inside a measured server. Nothing here imports graphwire, but to share its checkpointers."""
