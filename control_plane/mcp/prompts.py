"""Guided workflows, under EvalHub's names."""

from mcp import MCPError
from mcp.server import MCPServer
from mcp_types import INVALID_PARAMS

APPLICATIONS = {
    "rag": "whether the right passages are found, and whether each answer is correct and rests on them",
    "agent": "whether tasks get done, and whether the right tools are called with the right arguments",
    "safety": "toxic output, bias between groups, and harmless requests that are refused",
    "classifier": "the accuracy of each class, the rare ones above all, and which classes are confused",
}
_POLL = "Call get_job_status with wait_seconds=50 until the job has ended. If it says that it is paused, tell me why."
_QUOTE = "Give each score with its interval and how many attempts were scored."


def _steps(goal: str, *steps: str) -> str:
    return "\n".join([goal, "", *(f"{number}. {step}" for number, step in enumerate(steps, 1))])


def evaluate_model(model_url: str = "", benchmark_preferences: str = "") -> str:
    """Choose benchmarks for a model, run them and explain the scores."""
    return _steps(
        "Evaluate my model with Assay.",
        f"It is served at {model_url}. Ask me for its name if you do not know it."
        if model_url
        else "Ask me which of the models that discover_providers lists it is, or else for its URL and name.",
        f"Call discover_providers and propose benchmarks or a collection. Wishes: {benchmark_preferences or 'none'}.",
        "Tell me how many questions that is, since I pay for each, and agree on a name for the experiment.",
        "Call submit_evaluation once. Never put a key in it: auth_secret is the name of an entry in the settings.",
        _POLL,
        f"{_QUOTE} Use get_results to show me what failed.",
    )


def compare_runs(job_ids: str = "") -> str:
    """Find out whether one job did better than another. `job_ids` are two or more, separated by commas."""
    ids = list(filter(None, map(str.strip, job_ids.split(","))))
    if len(ids) == 1:
        raise MCPError(INVALID_PARAMS, "job_ids needs two ids or more, separated by commas. Or leave it out.")
    return _steps(
        "Compare my evaluation runs with Assay.",
        f"The jobs are {', '.join(ids)}. The first is the baseline."
        if ids
        else "Read evalhub://jobs or call list_campaigns, and ask me which runs to compare and which is the baseline.",
        "Call get_job_status for each job, and pair the campaigns that ran the same benchmark.",
        "Call compare_campaigns on each pair. Report its verdict: a higher mean alone is no improvement.",
        "For the questions that were lost, find the cause with get_results and read_transcript.",
        f"Recommend one run, or say what it would take to tell them apart. {_QUOTE}",
    )


def edd_workflow(application_type: str) -> str:
    """Evaluation-driven development of a `rag`, `agent`, `safety` or `classifier` application."""
    if application_type not in APPLICATIONS:
        raise MCPError(INVALID_PARAMS, f"application_type is one of {', '.join(APPLICATIONS)}.")
    return _steps(
        f"Help me improve my {application_type} application by measuring it. Look at {APPLICATIONS[application_type]}.",
        "Define: agree with me on what counts as good, and on a threshold, before anything runs. Look for fitting "
        "questions with discover_providers and search_questions. If there are none, make drafts for me to review, "
        "with import_dataset or draft_questions.",
        f"Measure: submit_evaluation for a baseline, under an experiment's name. {_POLL}",
        "Iterate: study the failures with get_results and read_transcript, change one thing, run the same "
        "benchmarks, and keep the change only if compare_campaigns supports it. Never copy answers into the agent.",
    )


def add_to(server: MCPServer[None]) -> None:
    for prompt in (evaluate_model, compare_runs, edd_workflow):
        server.prompt()(prompt)
