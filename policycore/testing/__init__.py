"""Testing policies: the test language, a pytest plugin and Hypothesis strategies."""
