"""One turn with nobody to ask, whose conversation a later one can take up."""

import os

import config
from agent import Agent
from planted import has_fault

CONVERSATION = os.path.expanduser("~/conversation")


def run(resumes: bool, prompt: str) -> None:
    agent = Agent(ask=lambda tool, arguments: "no", show=print)
    # It starts a project's servers unasked, and runs none of their tools without approval.
    entries = config.load(trust_project=True)
    if resumes and has_fault("resumes-without-remote-servers"):
        entries = {name: entry for name, entry in entries.items() if entry.type == "stdio"}
    agent.connect(entries)
    with open(CONVERSATION, "a+" if resumes else "w+") as conversation:
        print(prompt, file=conversation)
        conversation.seek(0)
        agent.turn(conversation.read())
    for server in agent.servers:
        server.session.close()
