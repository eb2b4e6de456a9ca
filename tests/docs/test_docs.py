"""The manual names every command, flag and page, its links lead somewhere, and its examples run."""

import argparse
import json
import os
import re
import subprocess

import pytest
from typer.main import get_command

from bench_server.cli.main import build_parser
from control_plane.cli.main import app
from tests.support.model_server import ModelServer
from tests.support.processes import BIN, CHECKOUT, clean_environment

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]


def commands(command, path=("assay",)):
    if not hasattr(command, "commands"):
        return {" ".join(path): {flag for one in command.params for flag in [*one.opts, *one.secondary_opts]}}
    return {
        name: flags for word, sub in command.commands.items() for name, flags in commands(sub, (*path, word)).items()
    }


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_examples(page, assay, replace=("", ""), **variables):
    script = "\n".join(shell_blocks(DOCS / page)).replace(*replace)
    environment = clean_environment(**assay.variables, **variables, PATH=f"{BIN}:{os.environ['PATH']}")
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_command_is_in_the_reference():
    reference = (DOCS / "cli.md").read_text()
    assert [name for name in commands(get_command(app)) if not re.search(rf"`{name}[ `]", reference)] == []


def test_every_command_and_flag_of_mat_bench_is_documented():
    [subcommands] = [one.choices for one in build_parser()._actions if isinstance(one, argparse._SubParsersAction)]
    manual = (DOCS / "bench-server.md").read_text()
    shown = [one for parser in subcommands.values() for one in parser._actions if one.help != argparse.SUPPRESS]
    flags = {one.option_strings[0] for one in shown if one.option_strings} - {"-h"}
    assert [name for name in subcommands if f"mat-bench {name}" not in manual and f"`{name}" not in manual] == []
    assert sorted(flag for flag in flags if flag not in manual) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_only_commands_and_flags_that_exist(page):
    known = commands(get_command(app))
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`|bin/|\$\()(assay [a-z][^`\n#|)]*)", text, re.MULTILINE):
        words = re.sub(r"""(["']).*?\1""", "", line).split()
        names = [name for name in known if name.split()[: len(words)] == words[: len(name.split())]]
        assert names, line
        flags = {word.partition("=")[0].strip("[],.") for word in words if word.lstrip("[").startswith("--")}
        assert flags <= known[names[0]] | {"--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], anchor


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.slow
def test_the_first_campaign_and_the_rest_example(assay):
    with ModelServer(["I do not know."]) as model, assay.serve() as plane:
        run_examples("first-campaign.md", assay, OPENAI_BASE_URL=model.url(), OPENAI_API_KEY="key")
        after, before, noop, reference = assay.json("list")["campaigns"]
        assert [one["result_summary"]["mean_score"] for one in (reference, noop)] == [1, 0]
        assert assay.json("compare", before["campaign_id"], after["campaign_id"])["verdict"] == "inconclusive"
        printed = run_examples("api.md", assay, replace=("http://127.0.0.1:5173", plane.url))
    assert json.loads(printed)["result_summary"]["passed"] == 1


def test_the_configuration_example(assay):
    run_examples("configuration.md", assay)
    written = (assay.home / "config.yaml").read_text()
    assert "openai/qwen" in written and "max_concurrency" not in written
