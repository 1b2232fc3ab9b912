"""qdkt-plus: question statistics, counters, a linear backbone, and a network over them."""
