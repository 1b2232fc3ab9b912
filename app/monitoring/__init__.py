"""What an operator watches: metrics, logs and questions that behave oddly."""
