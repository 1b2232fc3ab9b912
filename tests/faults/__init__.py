"""Breaking things under load, and checking every answer and every read afterwards."""
