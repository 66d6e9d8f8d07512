"""The access model of Databricks Unity Catalog.

>>> import policycore
>>> engine = policycore.loads("GRANT ALL PRIVILEGES ON CATALOG prod TO analysts")
>>> engine.check("analysts", "CREATE SCHEMA", "prod").allowed
True
"""

import time

# The names are in `__init__.pyi`. They load on first use, because pytest imports this package for
# its plugin in every project.
from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

_imported_at = time.time()  # code that has changed since may not be the code that runs
