"""Choosing a device, and keeping a cluster in step."""
