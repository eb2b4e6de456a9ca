"""A question with its files, fixed by content. Editing or deleting its bank cannot change it."""

import hashlib
from functools import cached_property
from pathlib import PurePosixPath

from pydantic import BaseModel

from assay_core.errors import NotFound
from assay_core.protocol import FileDescriptor
from assay_core.question import Question

JUDGE = "llm_binary_judge"


class FrozenQuestion(BaseModel, ser_json_inf_nan="constants"):
    question: Question
    # Paths in the question's folder, with the blob of each.
    data: dict[str, str] = {}
    private: dict[str, str] = {}
    solution: str | None = None

    @cached_property
    def version(self) -> str:
        # Without defaults, so that a field added in a later release leaves every version as it was.
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    @property
    def needs_judge(self) -> bool:
        return any(criterion.verify == JUDGE for criterion in self.question.scoring_checklist)

    @property
    def data_files(self) -> list[FileDescriptor]:
        return [
            FileDescriptor(key=file.key, path=file.path, filename=PurePosixPath(file.path).name)
            for file in self.question.data_files
        ]

    def data_blob(self, name: str) -> str:
        """The declared file with that path; else the first with that key or file name."""
        if name in self.data:
            return self.data[name]
        for file in self.data_files:
            if name in {file.key, file.filename}:
                return self.data[file.path]
        raise NotFound(f"Question {self.question.id} declares no data file {name!r}.")
