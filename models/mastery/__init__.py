"""Mastery, as a function of one learner's answers and a calibration. No SQL, HTTP or model."""
