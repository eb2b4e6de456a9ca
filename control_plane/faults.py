"""What a user is told of an exception that Assay did not expect."""


def own_fault(error: BaseException) -> str:
    return f"Assay met an error of its own ({error!r}). The details are in logs/assay.log in its home."
