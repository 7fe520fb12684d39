"""Run all with `python -m benchmarks`, or one with `python -m benchmarks NAME`. Each module has a `main()`."""
