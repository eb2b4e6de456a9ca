"""`assay export` and `assay bundle import`."""

import asyncio
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO, Annotated

import typer

from assay_core.errors import InvalidInput
from control_plane.export.buckets import SCHEME, BucketObject
from control_plane.export.formats import Format, format_of

bundle = typer.Typer(help="Take in a campaign from another Assay.", no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print the outcome as one JSON document.")]
Endpoint = Annotated[str | None, typer.Option(metavar="URL", help="An S3-compatible server other than Amazon's.")]


def export(
    campaign_id: Annotated[str, typer.Argument(metavar="ID", help="A campaign's id, or the start of it.")],
    wanted: Annotated[
        Format | None, typer.Option("--format", help="Default: by the name of --out, else bundle.")
    ] = None,
    out: Annotated[str | None, typer.Option(help="A file, s3://BUCKET/NAME, or - for standard output.")] = None,
    endpoint_url: Endpoint = None,
    as_json: AsJson = False,
) -> None:
    """Write a campaign as CSV, JSONL, an HTML or PDF report, or a bundle that another Assay imports."""
    wanted = wanted or (format_of(out) if out else Format.BUNDLE)
    if out == "-" and as_json:
        raise InvalidInput("--json and --out - both need standard output. Leave one out.")
    bucket = BucketObject(out, endpoint_url) if out and out.startswith(SCHEME) else None
    if out and not bucket and (Path(out).is_dir() or not Path(out).parent.is_dir()):
        raise InvalidInput(f"--out must name a file in a folder that exists, and {out} does not.")
    with tempfile.TemporaryFile() as file:
        campaign_id = asyncio.run(_fetch(campaign_id, wanted, file))
        out, size = out or wanted.file_name(campaign_id), file.tell()
        file.seek(0)
        if bucket:
            bucket.upload(file)
        elif out == "-":
            return shutil.copyfileobj(file, sys.stdout.buffer)
        else:
            with Path(out).open("wb") as target:
                shutil.copyfileobj(file, target)
    written = {"campaign_id": campaign_id, "format": wanted, "out": out, "bytes": size}
    return print(json.dumps(written) if as_json else f"Wrote {out} ({size:,} bytes).")


async def _fetch(campaign_id: str, wanted: Format, file: IO[bytes]) -> str:
    from control_plane.cli.campaigns import _path
    from control_plane.cli.connection import connect
    from control_plane.home import Home

    progress = _path(campaign_id, "progress")
    async with connect(Home.from_environment()) as connection:
        whole_id: str = (await connection.call("GET", progress))["campaign_id"]
        await connection.download(_path(whole_id, "export"), file, params={"format": wanted.value})
    return whole_id


@bundle.command("import")
def import_bundle(
    source: Annotated[str, typer.Argument(metavar="FILE", help="A bundle's file, or s3://BUCKET/NAME.")],
    endpoint_url: Endpoint = None,
    as_json: AsJson = False,
) -> None:
    """Add a bundle's campaign to yours. It can be read and compared, and never runs."""
    from control_plane.cli import output
    from control_plane.cli.connection import call

    remote = source.startswith(SCHEME)
    if not remote and not Path(source).is_file():
        raise InvalidInput(f"There is no file {source}.")
    with tempfile.TemporaryFile() if remote else Path(source).open("rb") as file:
        if remote:
            BucketObject(source, endpoint_url).download(file)
            file.seek(0)
        campaign = asyncio.run(call("POST", "/api/evaluations/bundles", files={"file": ("bundle", file)}))
    output.print_campaign(campaign, as_json=as_json)
