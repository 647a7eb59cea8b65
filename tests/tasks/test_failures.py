import pytest

from prefect_synth.tasks.runtime.failures import plain_failures
from synth.errors import OutageError, SynthError


@pytest.mark.parametrize(
    ("status", "code", "is_retried"),
    [(500, "InternalError", True), (503, "SlowDown", True), (403, "AccessDenied", False)],
)
def test_a_fault_of_the_s3_server_is_worth_another_try(status, code, is_retried):
    translate = pytest.importorskip("s3fs.errors").translate_boto_error
    from botocore.exceptions import ClientError

    reply = {"Error": {"Code": code, "Message": ""}, "ResponseMetadata": {"HTTPStatusCode": status}}
    with pytest.raises(SynthError) as error, plain_failures("publish"):
        raise translate(ClientError(reply, "PutObject"))
    assert isinstance(error.value, OutageError) == is_retried
