"""Apart from the agent, so that a campaign can record it without importing ADK."""

DEFAULT_INSTRUCTION = (
    "You solve a task on your own, in a Linux sandbox; nobody will answer questions. "
    "Use the tools to look at the inputs and to compute results, and check them before you finish. "
    "`python` has numpy, scipy and pymatgen. "
    "Follow the file names, formats and units that the task asks for. "
    "A message without a tool call ends the task and is graded as your final answer."
)
