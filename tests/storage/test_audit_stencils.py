"""A line that is written from a stencil is the line of the whole record."""

import copy

from hypothesis import given
from hypothesis import strategies as st

from policycore.decision.requests import Request
from policycore.metastore.values import vouch
from policycore.persistence.audit.records import DENIED, OK, Recorder, Verdict, as_line
from policycore.persistence.audit.stencils import line_of

texts = st.text('a0.@-_ /"\\%{}\né', min_size=1, max_size=6)
names = st.from_regex(r"[a-z0-9.@_-]{1,8}", fullmatch=True) | texts
requests = st.builds(
    Request,
    names | st.builds(vouch, names, st.lists(names, max_size=2)),
    st.sampled_from(["SELECT", "READ FILES"]),
    names.filter(lambda name: " " not in name) | st.just("VOLUME c.s.v"),
    st.just("") | texts,
    st.sampled_from(["serverless", "dedicated"]),
)
pairs = st.dictionaries(texts, texts, max_size=2).map(lambda each: tuple(each.items()))
verdicts = st.sampled_from([Verdict(OK, "allowed"), Verdict(DENIED, "denied")]) | st.builds(
    Verdict, st.just(OK), st.just("protected"), pairs, st.tuples(texts)
)


@given(st.lists(st.tuples(requests, verdicts), min_size=1, max_size=3), pairs, st.integers(0))
def test_both_ways_give_the_same_line(decided, more, revision):
    quick = Recorder("check", revision)
    plain = copy.copy(quick)
    for request, verdict in decided:
        whole = as_line(plain.decision(request, verdict, more))
        assert line_of(quick, request, verdict, more) == whole
