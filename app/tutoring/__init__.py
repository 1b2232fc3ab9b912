"""From probabilities to decisions. All of it goes through the model interface."""
