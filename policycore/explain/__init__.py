"""Why a request was allowed or denied, and what would change that."""
