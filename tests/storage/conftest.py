from contextlib import ExitStack

import pytest

import policycore


@pytest.fixture
def connect():
    """`policycore.connect`, with the engines closed after the test."""
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(policycore.connect(url, **options))
