"""Discovery in pyproject.toml cannot add runs/ as mcrel.examples."""

from setuptools import find_packages, setup

setup(packages=[*find_packages(include=["mcrel*"]), "mcrel.examples"])
