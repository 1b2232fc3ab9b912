"""`ktserve demo`: a simulated course, served."""
