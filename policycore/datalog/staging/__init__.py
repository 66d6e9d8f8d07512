"""Answers a question that is asked again and again, by working out most of it ahead.

A question has three parts: who asks, its subject, and the place that it is asked from. Most of
what the rules read about a subject is the same for all its siblings, such as the tables of one
schema. That is worked out once, and what is left is a short formula of a few set tests.

    unfolding.py   turns the rules of a question into a tree of steps, once for all estates
    steps.py       runs that tree for one set of siblings, which leaves a formula
    formulas.py    simplifies formulas, and writes them as Python
    siblings.py    sorts subjects into siblings
    twins.py       shares what like subjects have in common, such as their masks
    bits.py        turns sets into integers
    stage.py       keeps all this for one store, and forgets what a write touches

Nothing here knows a rule by name. What cannot be worked out ahead is left to the compiled rules.
"""


class AskAgain(Exception):
    """While a formula ran, the tables were emptied, or the asker's record came to lack a slot."""
