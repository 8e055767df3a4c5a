"""TabICL v2 and TabPFN v2.6 behind the backbone interface. Each needs its own optional package."""
