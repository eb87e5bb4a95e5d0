"""Every interface on a small input, on a large one and on a tenth of that."""
