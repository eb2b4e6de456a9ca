"""Workload W as an Inspect AI task. It runs in Inspect's own environment."""

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


@task
def workload(samples: str) -> Task:
    return Task(json_dataset(samples), solver=[use_tools(bash()), generate()], scorer=includes(), sandbox="local")
