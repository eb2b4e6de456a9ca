# Assay reads config.yaml in its home (ASSAY_HOME, by default ~/.assay). Every setting is optional, and the
# variable named beside it overrides it. `assay config set KEY=VALUE` edits the file and keeps your comments.

# Attempts at once across all campaigns. Read at start-up.
# ASSAY_MAX_CONCURRENCY, or MATCREATOR_EVALUATION_MAX_CONCURRENCY
max_concurrency: 4

# Processes that run agent loops. Default: one per core, at most 8. Read at start-up. ASSAY_WORKERS
workers:

# Where attempts run: local, or ray for a cluster. Read at start-up. See docs/clusters.md. ASSAY_EXECUTOR
executor: local
# HOST:PORT of the Ray cluster's head. Read at start-up. ASSAY_RAY_ADDRESS
ray_address: 127.0.0.1:6379

benchmark:
  # Another benchmark server, such as https://bench.example.org/bench. Default: a local one. MAT_BENCH_SERVER_URL
  server_url:
  # Sent to that server alone. Without it, Assay registers a token if the server allows. MAT_BENCH_TOKEN
  token:
  # The bank folder that Export writes approved drafts to. MAT_BENCH_QUESTION_BANK_ROOT
  question_bank_root:
  # How long a running campaign waits for an absent benchmark server before it pauses.
  patience_seconds: 120
  # How long an attempt waits for its grade before it is left unscored, for `assay retry`.
  grading_seconds: 3600

# The model of a campaign that names none.
llm:
  # openai/NAME, anthropic/NAME or gemini/NAME. LLM_MODEL
  model:
  # The endpoint for this model's provider, if it is not the provider's own. LLM_BASE_URL
  base_url:
  # Sent to that endpoint alone. Default: OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY. LLM_API_KEY
  api_key:

# Models by name, for `--model NAME`, the launch form and `judges`. People who are not admins choose among these.
models:
#  fast:
#    model: openai/NAME
#    base_url: https://llm.example.org/v1
#    api_key: KEY

# Your own agents by name, for `--agent NAME` and the launch form. Anyone may run these. See docs/own-agents.md.
agents:
#  lab:
#    agent: adk:/srv/agents/lab
#    python: /srv/venvs/lab
#  coder:
#    agent: cmd:python /srv/coder/main.py
#    folder: /srv/coder

# How questions are generated from sessions. See docs/authoring.md.
session_question_generator:
  # The default generator: builtin_llm or mkb_projection.
  plugin: builtin_llm
  # A JSON file that replaces the default template.
  template_path:
  # The model of mkb_projection, in place of llm. MKB_EXTRACTION_MODEL, MKB_LLM_API_BASE, MKB_LLM_API_KEY
  model:
  base_url:
  api_key:

# The local benchmark server's jury: names from `models`, or PROVIDER/MODEL. See docs/judges.md.
judges: []

# The longest reply of a local/HF_ID model. See docs/local-models.md.
local_max_tokens: 8192

# US dollars per million tokens, ahead of the built-in price list. See docs/cost.md.
prices:
#  openai/NAME:
#    input: 0.5
#    output: 2
#    cache_read: 0.05
#    cache_write: 0.6

# Where agents' commands run. See docs/sandbox.md.
sandbox:
  # auto (bubblewrap, else Landlock), bubblewrap, landlock or unconfined. ASSAY_SANDBOX
  backend: auto
  # Sizes are in MiB.
  limits:
    memory_mb: 16384
    processes: 1024
    file_size_mb: 16384
    output_mb: 256
  # Your own tools, shown read-only at their own absolute paths.
  mounts: []
  # Folders within those mounts to put first on PATH.
  path: []

# Public benchmarks. See docs/public-benchmarks.md.
inspect:
  # The Python that has inspect-evals. By default, Assay's own.
  python:
  # The tasks that users who are not admins may run. Their code runs outside the sandbox.
  open_tasks: []

# Where jobs with an `experiment` are logged. See docs/mlflow.md.
mlflow:
  # The tracking server, such as http://localhost:5000.
  tracking_uri:
  # The Python that has MLflow. By default, Assay's own.
  python:
  timeout_seconds: 120

# Names by which browsers reach this server, besides localhost, its addresses and the machine's own name.
allowed_hosts: []
