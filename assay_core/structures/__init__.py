"""Reads and measures structure files. Only `elements` can be imported without pymatgen, numpy and scipy."""
