"""The papers' two backbones, NanoTabPFN and NanoTabICL."""
