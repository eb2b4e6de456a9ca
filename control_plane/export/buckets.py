"""Objects in an S3-compatible bucket."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from assay_core.errors import InvalidInput, UpstreamRefused
from assay_core.extras import require

SCHEME = "s3://"


class BucketObject:
    def __init__(self, url: str, endpoint_url: str | None = None) -> None:
        if not (found := re.fullmatch(rf"{SCHEME}([\w.-]+)/(.*[^/])", url)):
            raise InvalidInput(f"{url!r} names no object. Write s3://BUCKET/NAME.")
        require("boto3", "s3")
        self._url, self._endpoint_url = url, endpoint_url
        self._bucket, self._key = found.groups()

    def upload(self, file: IO[bytes]) -> None:
        with self._client() as client:
            client.upload_fileobj(file, self._bucket, self._key)

    def download(self, file: IO[bytes]) -> None:
        with self._client() as client:
            client.download_fileobj(self._bucket, self._key, file)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        import boto3
        import botocore.session
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            session = botocore.session.get_session()
            # Without credentials, boto3 would ask a cloud's metadata address for some.
            if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
                session.get_component("credential_provider").remove("iam-role")
            config = Config(defaults_mode="standard", connect_timeout=10)
            yield boto3.Session(botocore_session=session).client("s3", endpoint_url=self._endpoint_url, config=config)
        except NoCredentialsError:
            raise InvalidInput(f"Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to reach {self._url}.") from None
        except (BotoCoreError, ClientError, ValueError) as error:
            raise UpstreamRefused(f"{self._url}: {error}") from None
