"""Input past these limits is refused. docs/limits.md gives them beside Databricks' quotas."""

FILE_BYTES = 1 << 30
STATEMENT_CHARACTERS = 4 << 20
VARIABLE_CHARACTERS = 64 << 20  # in all the long values that one load makes or fills in
CONDITION_TERMS = 256  # alternatives in a policy's condition, once multiplied out
GROUP_DEPTH = 100
VIEW_DEPTH = 100
RUN_DEPTH = 20  # notebooks that `%run` one another
RUNS = 10_000  # in one load
PATH_CHARACTERS = 4096
SCRIPT_BYTES = 64 << 20  # of queries on standard input
UNPACKED_RATIO = 200  # of a table's compressed files; tabular text seldom passes 20
UNPACKED_BYTES = 64 << 20  # allowed whatever the ratio
DATA_COLUMNS = 2000  # in a CSV file, and in the JSON of a table that declares none

NESTING = 100  # levels of YAML, and of one Terraform resource; the JSON parser stops at 1,024
YAML_CHARACTERS = 4 << 20  # in one file
YAML_VALUES = 500_000  # in one file, with each alias counted as all that it stands for
METRIC_VIEW_VALUES = 100_000  # likewise, in the YAML of one metric view
BUNDLE_FILES = 10_000  # that one bundle includes
BUNDLE_TARGETS = 500
BUNDLE_VALUES = 4_000_000  # over all of a bundle's targets, with its references written out
BUNDLE_TASKS = 40_000  # likewise, with its loops written out; they count toward its values
BUNDLE_REFERENCES = 25  # from one variable, or one job, to the next
TEXT_CHARACTERS = 1 << 20  # of a value that bundle variables or Python constants build
PYTHON_CHARACTERS = 4 << 20  # in one cell or module
PYTHON_STEPS = 3_000_000  # of one file, with all that it imports and runs
PYTHON_STATEMENTS = 100_000  # of SQL, that one file runs
PYTHON_CALL_DEPTH = 40
PYTHON_ITEMS = 200_000  # in one list, set or dict

# Past these, a value or the rest of a loop is taken as unknown.
PYTHON_IDLE_STEPS = 500_000  # of a loop that runs no SQL; far fewer if it calls a library
PYTHON_ROUNDS = 1_000  # of a `range`, past which its loop is cut short sooner
PYTHON_CHOICES = 64  # values that one may be
PYTHON_PIECES = 10_000  # unknown or given ones, in one text
PYTHON_NUMBER_BITS = 1024

TERRAFORM_CHARACTERS = 32 << 20  # in one `.tf` or `.tfvars` file, or one that they read
TERRAFORM_VALUES = 2_000_000  # in one value
TERRAFORM_STEPS = 5_000_000  # of one root module: turns of loops, and calls
MODULE_DEPTH = 30  # Terraform modules that call one another
TITLE_LINES = 30  # above a table's header
CONNECTIONS = 8  # requests to a workspace at one time

# A step of dbt's Jinja is a call, a turn of a loop, or 32 characters of text.
DBT_CHARACTERS = 4 << 20  # of a template, and of any text that it builds
DBT_STEPS = 1_000_000  # of one rendering, plus some for each node, which a hook may visit
DBT_STEPS_PER_NODE = 200
DBT_PROJECT_STEPS = 5_000_000  # of all renderings, plus some for each node
DBT_PROJECT_STEPS_PER_NODE = 10_000
DBT_MACRO_DEPTH = 40
DBT_PATHS = 64  # through one template, where it branches on unknown values

REQUEST_BYTES = 1 << 20  # in the body of a request to the server, and in its headers
BATCH_ITEMS = 1000  # evaluations in one request
PAGE_ITEMS = 10_000
TOKEN_FILE_BYTES = 64 << 20
