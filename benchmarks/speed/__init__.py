"""Each feature beside its baseline, in the same run."""
