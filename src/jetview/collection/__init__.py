"""Evaluates or builds many objects, on this machine or on a Dask cluster."""
