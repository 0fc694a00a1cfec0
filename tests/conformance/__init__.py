"""The scenarios that every client must pass. See README.md."""
