import pytest

from jobterm.core.secrets import is_secret, masked_text, masked_words

SECRETS = [
    "HF_TOKEN=hf_abc",
    "api_key=abc",
    "OPENAI_KEY=sk-1",
    "db_password=1234",
    "token=123456789",
]
SETTINGS = ["cls_token=true", "sort_key=length", "eos_token=</s>", "use_auth=false", "key_dim=64"]
SETTINGS += ["token_dropout=0.1", "pad_token_id=50256", "use_auth_token=True", "low_pass=300"]


@pytest.mark.parametrize("assignment", SECRETS + SETTINGS)
def test_a_credential_is_told_from_a_setting(assignment):
    assert is_secret(*assignment.split("=")) == (assignment in SECRETS)


@pytest.mark.parametrize("assignment", SETTINGS)
def test_a_setting_shows_in_a_command(assignment):
    words = ["train", assignment, *f"--{assignment}".split("=")]
    assert masked_words(words) == words
    assert masked_text(" ".join(words)) == " ".join(words)


def test_a_credential_is_hidden_in_a_command():
    words = ["train", "hub.hf_token=abc", "--wandb-api-key", "abc", "--password", "1234"]
    hidden = ["train", "hub.hf_token=***", "--wandb-api-key", "***", "--password", "***"]
    assert masked_words(words) == hidden
    assert masked_text(" ".join(words)) == " ".join(hidden)
