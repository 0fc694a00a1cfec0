"""The benchmark behind `./dev bench`; docs/performance.md describes it."""
