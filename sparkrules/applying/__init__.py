"""Rules at work on other rows: recommending, scoring and hold-out evaluation."""
