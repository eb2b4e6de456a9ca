"""From a row of a file to the verdict on a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

from assay_core.question import Question
from bench_server.grading.verifiers.base import Submission
from bench_server.grading.verifiers.registry import build_verifier
from control_plane.campaigns.recorded import RECORDED
from control_plane.cli.main import app
from tests.datasets.tables import delimited, imported

CITIES = "Lyon|Paris|Nice"
# By right answer and options: the replies that pass, then those that fail, parted by bars.
CASES = {
    ("11", ""): (
        "11|11.0|**11**|There are 11 atoms.|5 + 6 = 11|$\\boxed{11}$|Not 7.\n\n**Final answer:** 11|The answer is 11."
        "|First 5, then 6. So it is 11.|Final answer:\n$$\n11\n$$|11. That is the sum of 5 and 6.",
        "711|110|-11|11.4|1.1|not 11|11 or 12|10-11|10, 11, 12|at least 11|11 million|Maybe 11|11\n12\n13|11/2"
        "|One layer has 11 atoms. The whole cell has 22 atoms in it."
        "|It is 11. Final answer: 12|\\boxed{\\sqrt{11}}|\\boxed{10} or \\boxed{11}|Final answer: 11. Or 12.|11^2"
        "|negative 11|half of 11|twice 11|sqrt(11)|11 ± 100|Final answer: 11\nBut then the answer is 12.",
    ),
    ("1.12 eV", ""): (
        "1.12|1120 meV|Final answer: 1.121 eV at 300 K|The gap is about 1.12 ± 0.02 eV.|\\boxed{1.12\\ \\text{eV}}"
        "|1.12 eV ± 0.02 eV|Final answer: 1.12\nThe answer is 1.12.",
        "1.12 nm|1.12 meV|1.2 eV|below 1.12 eV|1.12 ± 5 eV",
    ),
    ("Paris", ""): (
        'Paris|paris.|The capital of France is **Paris**.|Paris is the capital of France.|Final answer: "Paris"'
        "|Not Lyon.\nFinal answer: Paris|<answer>Paris</answer>|\\boxed{\\text{Paris}}|Paris. It has a river.",
        "not Paris|It is not Paris.|Paris or Lyon|Lyon, Paris, Nice|Paris\nLyon\nNice|Parisian|Probably Paris|Paris?"
        "|I don't think the answer is Paris.|Paris is the wrong answer.|It is Paris. It is Lyon.|Final answer: Lyon"
        "|Final answer: Paris. The answer is Lyon.|Final answer: Paris\nI would also accept Lyon here.",
    ),
    ("B", CITIES): (
        "B|b|(B)|B) Paris|B. Paris|Paris|Option B|The answer is (B).|**Answer: B**|A is wrong.\nFinal answer: B"
        "|B is correct.|Final answer: B (Paris)",
        "Because|Lisbon|A|A, B, C|A or B|A B|not B|B) Lyon|B. Lyon|B (Lyon)|A) Lyon\nB) Paris\nC) Nice|B and C|B\nC"
        "|B, since C is also correct",
    ),
    ("A", CITIES): ("A|Final answer: a", "A city|A city on the Seine.|I have a doubt|Paris"),
    ("007", ""): ("007|Final answer: 007", "7|0070"),
    ("Co", ""): ("Co|It is Co.", "CO|Cobalt oxide"),
    ("Fe2O3", ""): ("Fe₂O₃|Fe$_2$O$_3$", "Fe3O4"),
    ("no", ""): ("No.|No, it is not metallic.", "Yes|No idea|yes or no|No, yes|No, and yes"),
    ("Fm-3m", ""): ("$Fm\\bar{3}m$|Fm3\u0304m|Final answer: Fm-3m (No. 225)", "Fd-3m|Fm3m|$Fd\\bar{3}m$"),
    ("1/2", ""): ("1/2|0.5|\\boxed{\\frac{1}{2}}", "1/20|2|-1/2|0.55|\\frac{1}{3}"),
    ("$1,200", ""): ("1200|$1,200.00", "1.2|$12,000"),
    ("St. Louis", ""): ("It is St. Louis.", "Louis"),
    ("北京", ""): ("北京|答案是北京。", "不是北京|北京或上海"),
}


def passes(answer, reply, options=""):
    [raw] = imported(delimited([["question", "answer", "options"], ["Which?", answer, options]])).questions
    question = Question.model_validate(raw)
    assert "Final answer: X" in question.human_prompt_seed
    [criterion] = question.scoring_checklist
    return build_verifier(criterion, question.reference_for(criterion)).check(Submission(reply)).passed


@pytest.mark.parametrize(("answer", "options"), CASES)
def test_a_right_reply_passes_and_a_wrong_hedged_or_empty_one_fails(answer, options):
    right, wrong = (replies.split("|") for replies in CASES[answer, options])
    wanted = dict.fromkeys(right, True) | dict.fromkeys([*wrong, "", "Final answer:", "I do not know."], False)
    assert [reply for reply, verdict in wanted.items() if passes(answer, reply, options) is not verdict] == []


@given(st.integers(-(10**12), 10**12), st.integers(1, 1000), st.sampled_from(["{}", "It is {}.", "Final answer: {:,}"]))
def test_only_the_same_whole_number_passes(number, step, form):
    assert passes(str(number), form.format(number))
    assert not passes(str(number), form.format(number + step))
    assert not passes(str(number), f"{number} or {number + step}")


@given(st.from_regex(r"[a-zé]{1,8}([ -][a-z]{1,8})?", fullmatch=True))
def test_a_text_passes_alone_and_not_inside_a_word_or_denied(text):
    assert passes(text, f"Let me see.\nFinal answer: {text}")
    assert not passes(text, f"Final answer: {text}x")
    assert not passes(text, f"Final answer: not {text}")


def test_the_help_names_the_agent_that_grades_recorded_answers():
    [agent] = [option for option in get_command(app).commands["run"].params if option.name == "agent"]
    assert RECORDED in agent.help
