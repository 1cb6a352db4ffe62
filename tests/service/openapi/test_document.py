import re

import pytest
from jsonschema import Draft202012Validator

# Generated clients name their functions after these, so a rename breaks callers.
PUBLISHED_IDS = {
    "health": "check_live check_ready get_metrics",
    "keys": "create_key list_keys revoke_key",
    "datasets": "upload_dataset list_datasets get_dataset delete_dataset list_rows",
    "jobs": "submit_job submit_comparison list_jobs get_job follow_job cancel_job "
    "download_job_result delete_job_result",
    "models": "list_models get_model delete_model list_versions import_model prune_model "
    "set_alias delete_alias list_alias_moves get_document get_document_schema get_tree "
    "get_partial_dependence list_plots get_plot get_plot_numbers "
    "get_rules evaluate_model get_model_openapi export_model",
    "predictions": "predict submit_batch_prediction explain_predictions",
    "inference": "get_server_metadata check_server_live check_server_ready get_model_metadata "
    "get_version_metadata check_model_ready check_version_ready infer infer_with_version",
}


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


@pytest.fixture(scope="module")
def operations(document):
    return [operation for path in document["paths"].values() for operation in path.values()]


def test_operation_ids_are_unique_and_readable(operations):
    ids = [operation["operationId"] for operation in operations]
    assert len(set(ids)) == len(ids)
    assert [each for each in ids if not re.fullmatch(r"[a-z]+(_[a-z0-9]+){0,4}", each)] == []


def test_published_operations_keep_their_ids_and_tags(operations):
    published = {(tag, each) for tag, ids in PUBLISHED_IDS.items() for each in ids.split()}
    assert published <= {(each["tags"][0], each["operationId"]) for each in operations}


def test_operations_and_their_tags_are_described(document, operations):
    assert all(operation["description"] for operation in operations)
    described = {tag["name"] for tag in document["tags"] if tag["description"]}
    assert {tag for operation in operations for tag in operation["tags"]} == described


def test_errors_are_typed_as_problem_details(document):
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, methods in document["paths"].items():
        if path.startswith("/v1"):
            for operation in methods.values():
                assert operation["responses"]["4XX"]["content"] == problem
                assert operation["responses"]["5XX"]["content"] == problem
    assert "HTTPValidationError" not in document["components"]["schemas"]


def test_the_main_bodies_have_examples_that_fit_their_schemas(document):
    components, paths = document["components"], document["paths"]
    job = components["schemas"]["TrainingRequest"]
    rows = paths["/v1/models/{ref}/predict"]["post"]["requestBody"]["content"]["application/json"]
    for schema, example in (job, job["examples"][0]), (rows["schema"], rows["example"]):
        Draft202012Validator({**schema, "components": components}).validate(example)
