"""The first page: the best evidence for a GPU and a model, and a command to measure them."""
