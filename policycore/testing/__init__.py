"""Testing policies: the test language, a pytest plugin and Hypothesis strategies."""

# The names are in `__init__.pyi`. They load on first use, as pytest imports this in every project.
from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
