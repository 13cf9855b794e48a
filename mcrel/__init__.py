"""Monte Carlo and exact combinatorics for the theory of resolution and relevance."""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
