"""KernelNet, the default backbone: a network that designs a kernel for each table and solves it in context."""
