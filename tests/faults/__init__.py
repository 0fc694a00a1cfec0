"""Traffic through a real daemon and broker under injected faults, with a checker."""
