"""From tables to answers: plain logs, question banks and each platform's exports."""
