import pytest

from tests.template.resources import RESOURCES, of_type

TABLES, BUCKETS = of_type("AWS::DynamoDB::Table"), of_type("AWS::S3::Bucket")


@pytest.mark.parametrize("name", TABLES | BUCKETS)
def test_data_outlives_the_stack(name):
    assert RESOURCES[name]["DeletionPolicy"] == RESOURCES[name]["UpdateReplacePolicy"] == "Retain"


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_on_demand_encrypted_and_recoverable(name):
    assert TABLES[name]["BillingMode"] == "PAY_PER_REQUEST"
    assert TABLES[name]["SSESpecification"]["SSEEnabled"] is True
    assert TABLES[name]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"] is True


@pytest.mark.parametrize("name", BUCKETS)
def test_a_bucket_is_private_and_encrypted(name):
    assert list(BUCKETS[name]["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert BUCKETS[name]["BucketEncryption"]


@pytest.mark.parametrize("name", of_type("AWS::SQS::Queue"))
def test_a_queue_is_encrypted(name):
    assert RESOURCES[name]["Properties"]["SqsManagedSseEnabled"] is True
