"""Asking the allocator of a process that we start to keep freed memory for the next step."""

# glibc returns large blocks when they are freed, so every page of a training step faults in again. It reads these
# variables once, as a process starts. Other allocators ignore them.
REUSE_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
