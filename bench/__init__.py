"""graphwire beside the floor, a hand-written loop and its peers. `make bench` runs it."""
