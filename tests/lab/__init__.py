"""Real HTCondor nodes on this machine, for the tests, the demo and the benchmarks."""
