"""Seeded synthetic scans with exact labels: the demo, the sample data and the tests use them."""
