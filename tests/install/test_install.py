"""Assay as a stranger installs it: in a clean environment, away from the checkout. These need a package index."""

import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.support.processes import CHECKOUT, Api, await_url, clean_environment, running

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

EXTRAS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
del EXTRAS["dev"]
MODULES = {"inspect": "inspect_evals", "mlflow": "mlflow", "ray": "ray", "s3": "boto3"}


def uv(*arguments, cwd):
    done = subprocess.run([CHECKOUT / "script/uv", *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, "--python", sys.executable, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    if request.param == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    source = request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{CHECKOUT.as_uri()}"
    folder = tmp_path_factory.mktemp(request.param)
    uv("venv", "--python", sys.executable, "venv", cwd=folder)
    uv("pip", "install", "--python", "venv", source, cwd=folder)
    # The sandbox shows Python read-only, so each solution would compile these anew.
    imports = "import scipy.optimize, scipy.spatial, scipy.stats, pymatgen.core, pymatgen.io.vasp"
    subprocess.run([folder / "venv/bin/python", "-c", imports], env=clean_environment(HOME=folder), check=True)
    return folder


def command(folder, *arguments):
    return [folder / "venv/bin/assay", *arguments], clean_environment(HOME=folder / "user")


def test_the_starter_bank_passes_both_sites_render_and_a_missing_extra_is_named(installed):
    with running(
        *command(installed, "serve", "--port", "0", "--bench-port", "0"), cwd="/", stderr=subprocess.PIPE
    ) as server:
        link = await_url(server)
        bench = re.search(r"(http://\S+)/bench", server.stderr.readline())[1]
        run, environment = command(installed, "run", "--agent", "reference", "--json")
        campaign = json.loads(subprocess.check_output(run, env=environment, cwd="/"))
        assert campaign["result_summary"]["passed"] == campaign["result_summary"]["attempts"] >= 24

        site = Api(link.partition("/login")[0])
        site.get(link)
        for client, path, words in [
            (site, f"/campaigns/{campaign['campaign_id']}", "100%"),
            (Api(bench), "/questions", "eos_fit"),
        ]:
            page = client.get(path).raise_for_status().text
            assert words in page
            assets = re.findall(r'"(/static/[^"]+)"', page)
            assert assets and all(client.get(asset).is_success for asset in assets)

        run, environment = command(installed, "run", "--model", "local/some/model", "--questions", "eos_fit")
        done = subprocess.run(run, env=environment, capture_output=True, text=True, cwd="/")
        assert done.returncode == 2 and "/venv/bin/python -m pip install 'transformers[serving]" in done.stderr


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"local"}))
def test_each_extra_installs_alone_by_the_command_that_its_absence_gives(wheel, extra, tmp_path):
    uv("venv", "--python", sys.executable, "venv", cwd=tmp_path)
    uv("pip", "install", "--python", "venv", wheel, cwd=tmp_path)
    check = [
        tmp_path / "venv/bin/python",
        "-c",
        f"from assay_core.extras import require; require('{MODULES[extra]}', '{extra}')",
    ]
    refusal = subprocess.run(check, cwd=tmp_path, capture_output=True, text=True).stderr
    uv("pip", "install", "--python", "venv", *shlex.split(refusal.partition("-m pip install")[2]), cwd=tmp_path)
    subprocess.run(check, cwd=tmp_path, check=True)
    uv("pip", "check", "--python", "venv", cwd=tmp_path)


def test_the_local_extra_resolves_alone(tmp_path):
    """Installed, it takes 6 GB."""
    listing = uv(
        "pip", "compile", "--python", sys.executable, "--extra", "local", CHECKOUT / "pyproject.toml", cwd=tmp_path
    )
    assert re.search(r"^transformers==", listing, re.MULTILINE)
