from jobterm.core.poll_memo import PollMemo


def test_only_what_changed_or_was_away_for_a_round_is_worked_out_again():
    memo, worked = PollMemo(), []

    def double(number):
        worked.append(number)
        return 2 * number

    def round_of(**items):
        memo.begin_round()
        return [memo.get(key, double, number) for key, number in items.items()]

    assert round_of(a=1, b=2, c=3) == [2, 4, 6]
    assert round_of(a=1, b=5) == [2, 10]
    assert round_of(a=1, c=3) == [2, 6]
    assert worked == [1, 2, 3, 5, 3]


def test_an_answer_is_given_again_within_its_round():
    memo, worked = PollMemo(), []
    for number in (1, 1, 2, 2):
        memo.get("a", worked.append, number)
    assert worked == [1, 2]
