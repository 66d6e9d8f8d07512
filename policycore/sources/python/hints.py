"""What text suggests about access, where it cannot be parsed as a statement."""

import re

from policycore.language.governance import mentions_governance

_CHANGES = (
    r"(?:GRANT|REVOKE|DENY|grant|revoke|deny)\s[^;]{1,300}?\s(?i:ON)\s"
    r"|(?i:(?:ALTER|CREATE)\s[^;]{1,4000}?\b"
    r"(?:OWNER\s+TO|SET\s+TAGS|(?:SET|DROP|COLUMN)\s+MASK|ROW\s+FILTER)\b"
    r"|(?:ALTER|DROP)\s+(?:GROUP|SHARE|POLICY)\s|CREATE\s+(?:OR\s+REPLACE\s+)?POLICY\s"
    r"|(?:UN)?SET\s+TAG\s+ON\s|(?:UN)?BIND\s[^;]{1,300}?\sWORKSPACE\s)"
)
# At the start of the text or of a line, or after a semicolon or a comment.
_STATEMENT = re.compile(rf"(?m)(?:^|;|\*/)[^\S\n]*+(?:{_CHANGES})")
_STARTS_GRANT = re.compile(r"(?i)\s*(?:GRANT|REVOKE|DENY)\s")
_WORDS = re.compile(r"(?i)grant|revoke|privileg|permission|(?<![a-z])acls?(?![a-z])")
_CHANGING_FUNCTION = re.compile(
    r"(?:\w+\.)*(?:(?:grant|revoke)(?:_(?!token)\w+)?|(?:apply|set|sync|update)_(?:\w+_)?grants?)"
)
_COMMAND = re.compile(r"\bdatabricks\W{1,9}(?:grants|workspace-bindings)\W{1,9}update")
_CALLS = re.compile(
    r"""\bsql\((?!\s*[fr]?["']+\s*(?i:SELECT|WITH|SHOW|DESC))|\bspark\.sql\b(?![(.])"""
    r"|\.(?:grants|workspace_bindings|shares|policies|entity_tag_assignments|\w*groups(?:_v2)?)"
    r"\.(?:create|update|patch|delete)|\b(?:owner|isolation_mode|read_only) ?=|execute_statement"
    r"|unity-catalog/|/scim/v2/Groups|(?i:\bROW FILTER |\bMASK )|notebook\.run\("
    r"|saveAsTable|\.toTable\(|\.writeTo\(|\.(?:insert|merge)Into\(|DeltaTable\.forName"
    r"|\bimport\s+(?:dlt|pipelines)\b|pyspark\.pipelines"
    r"|\bfrom\s+databricks\s+import\s+sql|\bdatabricks\.sql\b"
)
_OTHER_DATABASE = re.compile(
    r"(?i)psycopg|postgres|asyncpg|lakebase|mysql|snowflake|sqlite|oracledb|redshift|duckdb"
)


def may_hold_governance(code: str) -> bool:
    return bool(_CALLS.search(code)) or mentions_governance(code) or runs_the_cli(code)


def runs_the_cli(code: str) -> bool:
    """Whether it holds a command of Databricks' that changes access."""
    return _COMMAND.search(code) is not None


def changes_access(text: str) -> bool:
    """Whether a string holds a statement that gives or takes access. Most strings are prose."""
    return _STATEMENT.search(text) is not None


def sql_changes_access(sql: str) -> bool:
    """As `changes_access`, for text that is known to be SQL."""
    return bool(_STARTS_GRANT.match(sql)) or changes_access(sql) or changes_access(sql.upper())


def speaks_of_access(name: str) -> bool:
    return _WORDS.search(name) is not None


def names_a_change(function: str) -> bool:
    """Whether the function has a name like `grant_read` or `tools.apply_grants`."""
    return _CHANGING_FUNCTION.fullmatch(function) is not None


def uses_another_database(code: str) -> bool:
    return _OTHER_DATABASE.search(code) is not None
