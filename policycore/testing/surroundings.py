"""The securables on which the answer to a question about one securable can depend."""

from policycore.metastore import names
from policycore.metastore.estate import Estate


def surroundings(estate: Estate, start: str) -> list[str]:
    """The securable or path's governors, what it reads, what protects that, and all containers.

    Those that are nearest come first.
    """
    store, answers = estate.store, estate.evaluator.answers
    found = [start]
    seen = {start}
    for each in found:  # which grows on the way
        if estate.kind_of(each) is None:
            near = list(answers("lies_in", each, None)) if "/" in each else []
        else:
            near = [names.parent_of(each) or names.METASTORE, *store.bucket("shared", 1, each)]
            if store.value("definition", each):
                near += [source for _, source in answers("references", each, None, None)]
                near += store.bucket("reads_path", 0, each)
            near += [store.value("located", each), *answers("limited_by", each, None)]
            for relation in ("attached", "policy"):
                for _, protection in store.bucket(relation, 0, each):
                    near += [store.value("calls", protection)]
                    near += store.bucket("policy_tag", 0, protection)
        new = sorted(set(filter(None, near)) - seen)
        found += new
        seen.update(new)
    return [each for each in found if estate.kind_of(each)]
