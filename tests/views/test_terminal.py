import pexpect

from support.command import PROGRAM, model_flags
from support.provider import call


def test_a_question_is_answered_at_a_prompt(provider):
    provider.play(call("ask_user", question="Best by what?", options=["revenue", "growth"]), "Ranked.")
    arguments = [*PROGRAM[1:], "run", "Rank them.", *model_flags(provider)]
    with pexpect.spawn(PROGRAM[0], arguments, timeout=120, encoding="utf-8") as child:
        child.expect(r"The agent asks: Best by what\?\s+1\. revenue\s+2\. growth\s+An option's number")
        child.sendline("2")
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0 and provider.seen[-1].results[0].endswith("growth")
