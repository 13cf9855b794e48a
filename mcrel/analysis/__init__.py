"""Relevance of data: samples, spike trains, subsets of variables and clusterings (Sections 3.2-3.7)."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("RelevanceSelector")  # so that importing everything does not need scikit-learn
