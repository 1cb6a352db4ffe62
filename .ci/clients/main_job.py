"""Uploads, trains and predicts through a generated client: main_job.py URL TITANIC_CSV."""

import sys
from pathlib import Path

from treeserve_client import Client
from treeserve_client.api.datasets import upload_dataset
from treeserve_client.api.jobs import submit_job
from treeserve_client.api.predictions import predict
from treeserve_client.models import JobState, PredictionRequest, Problem, TrainingRequest
from treeserve_client.types import File

url, table = sys.argv[1:]
client = Client(url, raise_on_unexpected_status=True)

with Path(table).open("rb") as file:
    dataset = upload_dataset.sync(client=client, name="titanic", body=File(file))
assert dataset.rows == 1309, dataset

request = TrainingRequest(
    model="survival", dataset=dataset.id, target="survived", features=["pclass", "sex", "age"]
)
job = submit_job.sync(client=client, body=request, wait=600)
assert job.state == JobState.SUCCEEDED, job

rows = PredictionRequest.from_dict({"rows": [{"pclass": 1, "sex": "female", "age": 29}]})
reply = predict.sync("survival", client=client, body=rows)
assert reply.predictions[0].prediction == "lived", reply

refusal = predict.sync("absent", client=client, body=rows)
assert isinstance(refusal, Problem), refusal
assert refusal.status == 404, refusal
