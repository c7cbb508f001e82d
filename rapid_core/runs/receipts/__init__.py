"""Receipts, and whether they account for a branch."""
