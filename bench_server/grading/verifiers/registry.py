"""Every verifier by its name in `question.yaml`. Building one imports no heavy library."""

from pydantic import ValidationError

from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers import (
    answer,
    artifacts,
    batches,
    budgets,
    final_answer,
    judged,
    keyed_checks,
    kpoints,
    quantity,
    text_files,
    trajectory,
)
from bench_server.grading.verifiers.base import UnusableReference as UnusableReference
from bench_server.grading.verifiers.base import Verifier
from bench_server.grading.verifiers.computed import Computed, queries_in
from bench_server.grading.verifiers.structures import atomworld, checkcif, disorder, molcrys
from bench_server.grading.verifiers.structures import checks as structures

VERIFIERS: dict[str, type[Verifier]] = {
    "exact_match": answer.ExactMatch,
    "numerical_range": answer.NumericalRange,
    "contains_all": answer.ContainsAll,
    "llm_binary_judge": judged.NoJudge,
    "quantity": quantity.Quantity,
    "final_answer": final_answer.FinalAnswer,
    "artifact_exists": artifacts.ArtifactExists,
    "json_file_artifacts": artifacts.JsonFileArtifacts,
    "text_file_contains_all": text_files.TextFileContainsAll,
    "text_file_regex": text_files.TextFileRegex,
    "text_file_numeric_range": keyed_checks.TextFileNumericRange,
    "text_file_kpt_path": kpoints.TextFileKptPath,
    "answer_json_numeric": keyed_checks.AnswerJsonNumeric,
    "tool_called": trajectory.ToolCalled,
    "tool_args_match": trajectory.ToolArgsMatch,
    "tool_observation_field": trajectory.ToolObservationField,
    "event_type_called": trajectory.EventTypeCalled,
    "source_type_used": trajectory.SourceTypeUsed,
    "call_count_range": trajectory.CallCountRange,
    "no_retries": trajectory.NoRetries,
    "batch_single_variable_sweep": batches.SingleVariableSweep,
    "batch_tool_args_constant": batches.ToolArgsConstant,
    "batch_consistent_calls": batches.ConsistentCalls,
    "token_budget": budgets.TokenBudget,
    "turn_budget": budgets.TurnBudget,
    "duration_budget": budgets.DurationBudget,
    "struct_file_count": artifacts.FileCount,
    "struct_file_atom_count": structures.AtomCount,
    "struct_file_formula": structures.ReducedFormula,
    "struct_file_bond_count": structures.BondCount,
    "struct_file_bond_length": structures.BondLength,
    "struct_file_bond_angle": structures.BondAngle,
    "struct_file_cell_param": structures.CellParam,
    "struct_file_stoichiometry_ratio": structures.StoichiometryRatio,
    "struct_file_coordination": structures.Coordination,
    "struct_file_layer_count": structures.LayerCount,
    "struct_file_surface_termination": structures.SurfaceTermination,
    "struct_file_space_group": structures.SpaceGroup,
    "struct_file_min_interatomic_distance": structures.MinInteratomicDistance,
    "struct_file_parsable": structures.Parsable,
    "struct_file_all_occupancy_one": structures.AllOccupancyOne,
    "struct_file_integer_stoichiometry": structures.IntegerStoichiometry,
    "struct_file_replicas_distinct": structures.ReplicasDistinct,
    "sc005_disorder_formulas": disorder.DisorderFormulas,
    "atomworld_active_task": atomworld.ActiveTask,
    "molcrys_slab_molecular_integrity": molcrys.SlabIntegrity,
    "molcrys_local_env": molcrys.LocalEnvironment,
    "checkcif_no_a_alerts": checkcif.NoAAlerts,
}


def build_verifier(criterion: Criterion, reference: Reference | None) -> Verifier:
    verifier = VERIFIERS.get(criterion.verify)
    if verifier is None:
        raise UnusableReference(f"there is no verifier named {criterion.verify!r}")
    if reference is None and not criterion.params and verifier.needs_reference:
        raise UnusableReference(f"{criterion.verify} needs a reference whose key is {criterion.id!r}")
    reference = reference or Reference(key=criterion.id)
    try:
        if verifier is not judged.NoJudge and (queries := queries_in([reference.value, criterion.params])):
            return Computed(criterion=criterion, reference=reference, queries=queries, build=build_verifier)
        return verifier.from_reference(_with_params(reference, criterion, verifier))
    except ValueError as error:
        raise UnusableReference(f"the reference of {criterion.verify} is unusable: {_one_line(error)}") from None


def _with_params(reference: Reference, criterion: Criterion, verifier: type[Verifier]) -> Reference:
    """The criterion's `params` fill in what the reference lacks."""
    value = reference.value
    if not criterion.params or not (value is None or isinstance(value, dict) or verifier.bare_value):
        return reference
    if not isinstance(value, dict):
        value = {} if value is None else {verifier.bare_value: value}
    given = {
        key for key, setting in (reference.model_dump(exclude_defaults=True) | value).items() if setting is not None
    }
    # A key is given under any of its spellings.
    for field in verifier.model_fields.values():
        spellings = set(getattr(field.validation_alias, "choices", ()))
        given |= spellings if given & spellings else set()
    lacking = {key: setting for key, setting in criterion.params.items() if key not in given - {"key", "value"}}
    return reference.model_copy(update={"value": value | lacking})


def _one_line(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problems = [
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]))
        for problem in error.errors()[:3]
    ]
    return "; ".join(problems)
