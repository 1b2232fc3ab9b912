"""The rules for columns, values and times, which all formats share."""
