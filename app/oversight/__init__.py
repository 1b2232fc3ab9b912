"""What an operator watches: live quality, questions that behave oddly, and upkeep."""
