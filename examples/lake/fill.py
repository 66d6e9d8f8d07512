"""Makes the bucket and its tables, with the keys and the endpoint in the environment."""

import os

import boto3
import polars as pl

boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"]).create_bucket(Bucket="lake")
for table in ("orders", "refunds"):
    pl.DataFrame({"id": [1, 2, 3]}).write_delta(f"s3://lake/{table}")
