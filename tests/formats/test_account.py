"""No part of a conversation is lost without a word."""

from stepfinder.cli.main import main
from tests.formats.helpers import FIXTURES, assistant, refusal, run, user

CHAT = [user("Count."), assistant("Three.")]
STRANGE = {"type": "oracle", "utterance": "There are four of them."}


def test_a_real_share_that_is_not_understood_refuses_the_run():
    message = refusal([*CHAT, STRANGE, STRANGE])
    assert "left 2 records unread: an item that is not a message: oracle ([2]; [3])" in message


def test_a_small_share_is_a_warning():
    log = run([*CHAT * 4, STRANGE, STRANGE])
    assert log.unread == {"an item that is not a message: oracle": 2}
    assert "oracle" in log.warnings[0]


def test_records_without_words_are_no_share_of_the_conversation():
    assert len(run([*CHAT, *[{"type": "usage", "at": "2026-01-01 10:00", "n": 3}] * 9])) == 2


def test_a_run_needs_an_agent_or_an_error_that_says_why_there_is_none():
    assert "no agent speaks" in refusal([user("Count.")])
    assert "oracle" in refusal([user("Count."), STRANGE])
    assert len(run([user("Count."), {"role": "system", "content": "429", "error": True}])) == 2


def test_what_a_message_keeps_under_unknown_keys_is_not_dropped_silently():
    states = [{"output": "There are four."}]
    assert "tool_call_states" in run([*CHAT, assistant("Look.", toolCallStates=states)]).warnings[0]
    assert "under words" in refusal([user("Hi."), *[assistant(None, words="I said this.")] * 2])
    assert run([assistant("Hi.", model="a large one", usage={"n": 3})]).warnings == ()


def test_unknown_columns_are_named():
    log = run(",agent,content,notes,blank\n0,A,x,see above,\n")
    assert log.unread == {"the column notes": 1}
    assert "--column" in log.warnings[0]


def test_convert_shows_the_account(capsys):
    assert main(["convert", "--account", str(FIXTURES / "adk-streamed-events.jsonl")]) == 0
    shown = capsys.readouterr().out
    assert "3, with 3 of 3 results linked" in shown
    assert "passed over  streamed chunks (3)" in shown


def test_a_second_list_is_either_a_repeat_or_unread():
    steps = [{"thought": "I look it up", "observation": "Three of them"}] * 2
    assert "`steps`, a second list" in refusal({"messages": CHAT, "steps": steps})
    assert (
        run(
            {"messages": [*CHAT, assistant("I look it up. Three of them")], "steps": steps}
        ).warnings
        == ()
    )


def test_a_reply_beside_its_request_is_not_lost():
    turn = {"agent": "bot", "message": "Count them.", "response": [{"value": "There are 3."}]}
    assert "under response" in refusal([turn])
