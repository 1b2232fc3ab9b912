"""Choosing the next question: the strategies and their search. No SQL or HTTP."""
