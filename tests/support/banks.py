"""Small banks, written to disk as an author would."""

import yaml


def question(question_id, checks=None, **fields):
    """`checks` maps a criterion's id to (verifier, reference fields). By default the answer must hold 42."""
    checks = checks or {"value": ("numerical_range", {"value": 42, "tolerance": 0})}
    return {
        "id": question_id,
        "task_type": "simulation",
        "capabilities": ["scientific_reasoning"],
        "domain": "agnostic",
        "intent": f"The intent of {question_id}",
        "human_prompt_seed": f"Prompt of {question_id}: what is six times seven?",
        "reference_answers": [{"key": key, **reference} for key, (_, reference) in checks.items() if reference],
        "scoring_checklist": [
            {"id": key, "criterion": f"Criterion {key}", "verify": verify, "weight": 1 / len(checks)}
            for key, (verify, _) in checks.items()
        ],
        **fields,
    }


def write_question(bank, document, data=None, private=None):
    """`data` and `private` map paths to text. Only `data` is declared."""
    folder = bank / document["id"]
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in {**(data or {}), **(private or {})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    if data:
        document = {**document, "data_files": [{"key": f"file{i}", "path": path} for i, path in enumerate(data)]}
    (folder / "question.yaml").write_text(yaml.safe_dump(document, sort_keys=False, allow_unicode=True))
    return bank


def simple_bank(bank, count=1, prefix="q"):
    for number in range(count):
        write_question(bank, question(f"{prefix}{number}"), private={"solution.py": "print(6 * 7)"})
    return bank
