"""All that depends on the operating system: CPUs, memory, threads and signals."""
