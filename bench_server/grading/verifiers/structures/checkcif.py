"""`checkcif_no_a_alerts`: the one verifier that sends a submitted file to a third party."""

import html
from pathlib import Path

import regex
from pydantic import Field

from assay_core.file_text import read_text
from bench_server.grading.verifiers.base import Submission, Verdict
from bench_server.grading.verifiers.lookup import check_each
from bench_server.grading.verifiers.structures.checks import StructureFile

# Within the default --verifier-timeout, so that a silent service is named as the cause.
_TIMEOUT = {"timeout": 90, "connect": 10}
_FORM = {
    "from_index": "from_index",
    "runtype": "symmonly",
    "referer": "checkcif_server",
    "outputtype": "HTML",
    "validtype": "checkcif_only",
    "valout": "vrfno",
    "duplic": "duplicno",
    "UPLOAD": "Send CIF for checking",
}
# Each data block's report ends with a count for every level, even when that is 0.
_SUMMARY = regex.compile(r"(?<![\w.])([0-9]{1,6})\s++ALERT\s++level\s++A\s*+=")


def _count_a_alerts(page: str) -> int | None:
    counts = _SUMMARY.findall(html.unescape(regex.sub(r"<[^<>]*+>", " ", page)))
    return sum(map(int, counts)) if counts else None


class NoAAlerts(StructureFile):
    bare_value = "filename"

    max_a_alerts: int = Field(default=0, ge=0)

    def check(self, submission: Submission) -> Verdict:
        if not (url := submission.checkcif_url):
            return Verdict(
                None, "checkCIF sends the file to a third party; start the benchmark server with --enable-checkcif"
            )
        if not (local := super().check(submission)).passed:
            return local
        return check_each(submission, self.select(submission), lambda _, path: self._ask(url, path))

    def check_file(self, name: str, path: Path) -> Verdict:
        """The service has no report for what is no structure at all, and that must fail, not go ungraded."""
        is_structure = "_atom_site_fract_x" in read_text(path).lower().replace(".", "_")
        return Verdict(is_structure, "it is a CIF" if is_structure else "it is not a CIF with atoms")

    def _ask(self, url: str, path: Path) -> Verdict:
        import httpx2

        upload = {"filecif": ("structure.cif", path.read_bytes(), "text/plain")}
        try:
            reply = httpx2.post(url, data=_FORM, files=upload, timeout=httpx2.Timeout(**_TIMEOUT))
        except httpx2.RequestError as error:
            return Verdict(None, f"checkCIF did not answer ({type(error).__name__})")
        if not reply.is_success:
            return Verdict(None, f"checkCIF answered with status {reply.status_code}")
        if (count := _count_a_alerts(reply.text)) is None:
            return Verdict(None, "checkCIF answered with a page that holds no count of alerts")
        reason = f"checkCIF reports {count} level A alert{'' if count == 1 else 's'}"
        return Verdict(count <= self.max_a_alerts, reason, f"at most {self.max_a_alerts}")
