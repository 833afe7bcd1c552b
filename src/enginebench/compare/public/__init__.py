"""What others have measured and published: single runs, which get ratios and never our verdicts."""
