"""Judging on other machines. Nothing here loads unless a cluster is named."""
