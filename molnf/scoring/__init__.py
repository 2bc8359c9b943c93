"""Chunks of structures to chunks of results: in this process, on a pool, or on a Dask cluster."""
