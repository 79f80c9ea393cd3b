import gc
import os
import tempfile

# For every process that a test starts too: the S3 client must never ask a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Nor may a test add to the addresses that the real user has allowed.
_state = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _state.name
# Collections that walk all the imported libraries would take a twentieth of the run.
gc.set_threshold(100_000)
