"""What each release stored, and the tests that it still opens whole."""
