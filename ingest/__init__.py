"""Files and xAPI statements into a log. The API imports this package, so it imports nothing."""
