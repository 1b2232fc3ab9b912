"""LTI 1.3: launches from an LMS, and its rosters. ktserve is the tool, and the LMS the platform."""
