"""What each import added and changed, and how that is taken back."""
