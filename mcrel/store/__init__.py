"""HDF5 files that are also netCDF-4: written whole or not at all, and checked when read."""
