"""The OpenID AuthZEN Authorization API 1.0, with `explain` and `rewrite` in its style."""
