from tests.guarantees.contract import offered, pinned


def test_every_pinned_command_flag_key_and_json_field_is_still_there(jobterm, gpus):
    now = offered(jobterm)
    gone = {topic: words - now.get(topic, set()) for topic, words in pinned().items()}
    assert gone and not {topic: words for topic, words in gone.items() if words}
