"""What a model is: its interface, the networks, the bundle format and the runtime."""
